"""A session's side of the gate: it judges finals, and announces a decision only once it is stored."""

from dataclasses import dataclass

from ..events import AnyEvent, Decision, Error, ItemEvent, Playback
from ..messages import Open
from .gate import Gate
from .policy import Policy
from .speculation import Speculation


@dataclass(frozen=True)
class Store:
    """Asks the driver to put a decision in the commit log, after those asked for before it."""

    decision: Decision


@dataclass(frozen=True)
class Stored:
    """What the log holds for a key: the decision that was stored, or later how a hold ended."""

    decision: Decision


@dataclass(frozen=True)
class NotStored:
    decision: Decision


class Downstream:
    def __init__(self, policy: Policy, session_id: str, request: Open) -> None:
        self.unstored: dict[str, Decision] = {}
        self._gates = {track: Gate(policy, session_id, request.call_id) for track in request.tracks}
        self._speculation = Speculation() if "reversible" in policy.actions.values() else None

    def observe(self, event: AnyEvent, epoch: int, now: float) -> list[AnyEvent | Store]:
        """What follows from an event that the session has just emitted."""
        outputs: list[AnyEvent | Store] = []
        if (
            self._speculation
            and isinstance(event, ItemEvent | Decision)
            and (cancel := self._speculation.observe(event))
        ):
            outputs.append(cancel)
        if isinstance(event, ItemEvent | Playback) and (
            decision := self._gates[event.track].observe(event, epoch, now)
        ):
            self.unstored[decision.idempotency_key] = decision
            outputs.append(Store(decision))
        return outputs

    def announce(self, outcome: Stored | NotStored) -> AnyEvent:
        self.unstored.pop(outcome.decision.idempotency_key, None)
        if isinstance(outcome, Stored):
            return outcome.decision
        message = f"The decision on {outcome.decision.item_id} could not be stored, so it is not committed."
        return Error(code="store_unavailable", message=message)
