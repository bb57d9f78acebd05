"""A session's side of the gate: it judges finals, and announces a decision only once it is stored."""

from dataclasses import dataclass

from ..events import AnyEvent, AudioGap, CancelWork, Decision, Error, ItemEvent, Playback
from ..messages import Open
from .continuity import Aftermath
from .gate import Gate
from .policy import Policy
from .speculation import Speculation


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

    @property
    def aftermaths(self) -> dict[str, Aftermath]:
        return {track: gate.continuity.aftermath for track, gate in self._gates.items()}

    def recover(self, aftermaths: dict[str, Aftermath]) -> None:
        for track, aftermath in aftermaths.items():
            self._gates[track].continuity.aftermath = aftermath

    def withdraw(self, event: AnyEvent) -> CancelWork | None:
        """The reversible work that an event has made void."""
        if self._speculation and isinstance(event, ItemEvent | Decision):
            return self._speculation.observe(event)
        return None

    def judge(self, event: AnyEvent, epoch: int, now: float) -> Decision | None:
        """Is shown every event. A decision must be stored before it is announced."""
        if not isinstance(event, ItemEvent | Playback | AudioGap):
            return None
        if decision := self._gates[event.track].observe(event, epoch, now):
            self.unstored[decision.idempotency_key] = decision
        return decision

    def announce(self, outcome: Stored | NotStored) -> AnyEvent:
        self.unstored.pop(outcome.decision.idempotency_key, None)
        if isinstance(outcome, Stored):
            return outcome.decision
        message = f"The decision on {outcome.decision.item_id} could not be stored in time."
        return Error(code="store_unavailable", message=message)
