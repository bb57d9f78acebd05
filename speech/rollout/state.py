"""Which profiles are in force, and the operator's actions on them."""

from typing import Literal, NamedTuple, Self

from pydantic import Field

from ..errors import AuricleError
from ..models import Model
from ..profiles.choice import Pair, Steering
from ..shares import is_in_share

Action = Literal["shadow", "canary", "promote", "rollback", "safe", "normal"]
REMEMBERED_PROMOTIONS = 10
BREAKER = "(breaker)"  # No key can have this name.


class Arm(NamedTuple):
    role: str
    """`live`, `shadow`, or `shadowed` for a live session that has a shadow."""
    vad: str
    transcription: str


class Change(Model):
    action: Action
    candidate: Pair = Pair()
    """For `shadow` and `canary`. Left out, the present candidate goes on."""
    share: float | None = Field(default=None, gt=0, le=1)
    reason: str = Field(default="", max_length=1_000)


class Trial(Model):
    mode: Literal["shadow", "canary"]
    candidate: Pair
    share: float


class Rollout(Model):
    promoted: tuple[Pair, ...] = ()
    """The last is in force, and a rollback returns to the one before."""
    trial: Trial | None = None
    safe_by: str | None = None
    """Who has switched to the safe profile."""

    @property
    def stable(self) -> Pair:
        return self.promoted[-1] if self.promoted else Pair()

    def after(self, change: Change, who: str) -> Self:
        return self.model_copy(update=self._changes(change, who))

    def is_chosen(self, caller: str) -> bool:
        """The same for one caller and candidate."""
        trial = self.trial
        return trial is not None and is_in_share(f"{trial.candidate.names}:{caller}", trial.share)

    def steering(self, *, on_trial: bool) -> Steering:
        defaults = self.trial.candidate.over(self.stable) if self.trial and on_trial else self.stable
        return Steering(defaults=defaults, safe=self.safe_by is not None)

    def _changes(self, change: Change, who: str) -> dict[str, object]:
        candidate = change.candidate if change.candidate != Pair() else self.trial and self.trial.candidate
        if change.action not in ("shadow", "canary", "promote") and change.candidate != Pair():
            raise AuricleError("bad_rollout", f"{change.action} takes no profile.")
        match change.action:
            case "shadow" | "canary" | "promote" if not candidate:
                raise AuricleError(
                    "bad_rollout", "There is no candidate: name a VAD or transcription profile."
                )
            case "shadow" | "canary":
                share = change.share or (1 if change.action == "shadow" else 0.05)
                return {"trial": Trial(mode=change.action, candidate=candidate or Pair(), share=share)}
            case "promote":
                promoted = (*self.promoted, (candidate or Pair()).over(self.stable))
                return {"trial": None, "promoted": promoted[-REMEMBERED_PROMOTIONS:]}
            case "rollback" if self.trial:
                return {"trial": None}
            case "rollback" if self.promoted:
                return {"promoted": self.promoted[:-1]}
            case "rollback":
                raise AuricleError("bad_rollout", "There is no candidate and no promotion to roll back.")
            case "safe" | "normal":
                return {"safe_by": who if change.action == "safe" else None}


class AuditEntry(Model):
    """The last entry's `state` is the one in force."""

    format: Literal[1] = 1
    position: int = 0
    at_ms: int
    who: str
    change: Change
    state: Rollout
