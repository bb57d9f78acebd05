"""The user's rules for the gate."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, StringConstraints

from ..errors import AuricleError
from ..events import Entity, EntityKind, Reason, Reversibility
from ..models import explained, read_toml
from ..profiles import Profile
from ..profiles.library import pin

Confidence = Annotated[float, Field(ge=0, le=1)]
DEFAULT_NAME = "default-v1"
DEFAULT_ENTITIES: dict[EntityKind, float | Literal["confirm"]] = {
    "number": 0.5,
    "amount": 0.7,
    "date": 0.6,
    "phone": 0.7,
    "email": "confirm",  # It sounds the same however it is spelt.
    "negation": 0.4,
    "term": 0.5,
}


class Policy(Profile):
    """Versioned and immutable, as a profile is."""

    kind: Literal["policy"] = "policy"
    confirm_below: Confidence = 0.4
    reject_below: Confidence = 0.1
    max_missing_ms: int = Field(default=0, ge=0)
    hold_s: float = Field(default=60, gt=0, le=86_400)
    time_zone: ZoneInfo | None = None
    """For dates such as "tomorrow". None is the server's."""
    terms: tuple[Annotated[str, StringConstraints(min_length=1, max_length=100)], ...] = Field(
        default=(), max_length=1_000
    )
    entities: dict[EntityKind, Confidence | Literal["confirm"]] = Field(default_factory=dict)
    """The confidence that each kind needs, where it differs from the default."""
    actions: dict[str, Reversibility] = Field(default_factory=dict, max_length=1_000)

    @classmethod
    def load(cls, path: Path | None, ledger: Path) -> Policy:
        if path is None:
            return cls(name=DEFAULT_NAME)
        pin(policy := cls.read(path), ledger)
        return policy

    @classmethod
    def read(cls, path: Path) -> Policy:
        """Without pinning it, so that it can be edited between evaluations."""
        with explained("bad_policy", str(path)):
            policy = cls.model_validate(read_toml(path, "bad_policy"))
        if policy.name == DEFAULT_NAME:
            raise AuricleError("bad_policy", f"{path}: {DEFAULT_NAME} is the name of the built-in policy.")
        return policy

    def needs(self, kind: EntityKind) -> float | Literal["confirm"]:
        return self.entities.get(kind, DEFAULT_ENTITIES[kind])

    def doubts(self, confidence: float | None, entities: Sequence[Entity]) -> Iterator[Reason]:
        """Each threshold that a final, or one of its entities, falls short of."""
        if doubt := _shortfall(confidence, self.confirm_below):
            yield Reason(check="confidence", message=f"Its {doubt}.")
        for entity in entities:
            if doubt := _shortfall(entity.confidence, self.needs(entity.kind)):
                yield Reason(check="entity", message=f"The {entity.kind} {entity.value}: its {doubt}.")


def _shortfall(confidence: float | None, needed: float | Literal["confirm"]) -> str | None:
    if needed == "confirm":
        return "kind is always confirmed"
    if confidence is None:
        return "confidence is unknown" if needed else None
    return f"confidence is {confidence:.2f}, under {needed:g}" if confidence < needed else None
