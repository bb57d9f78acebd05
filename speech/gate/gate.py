"""The checks that a final passes before an agent may act on it."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ..entities import find_entities
from ..entities.key_facts import differ_in_key_facts
from ..events import (
    AudioGap,
    Committed,
    Decision,
    Entity,
    Final,
    Held,
    ItemEvent,
    Playback,
    Reading,
    Reason,
    Rejected,
    ReplayRequired,
    SpeechStarted,
    Terminal,
    TimedOut,
)
from .continuity import Continuity
from .digits import digit_doubts
from .overlap import is_backchannel, is_echo
from .policy import Policy

REMEMBERED_KEYS = 100  # An older final that came again would fail the check of order.
UNHEARD_MS = 800  # Less is a breath, a laugh or a drawn-out word.


class Gate:
    """One track's. It reads the track's events in order, and judges each final."""

    def __init__(self, policy: Policy, session_id: str, call_id: str | None) -> None:
        self.continuity = Continuity()
        self._policy = policy
        self._origin = {"session_id": session_id, "call_id": call_id, "policy": policy.name}
        self._keys: deque[str] = deque(maxlen=REMEMBERED_KEYS)
        self._unsettled: dict[str, bool] = {}  # In spoken order, with whether each began over the agent.
        self._last_end_ms = 0
        self._playback: Playback | None = None

    def observe(self, event: ItemEvent | Playback | AudioGap, epoch: int, now: float) -> Decision | None:
        match event:
            case Playback():
                self._playback = event
            case AudioGap():
                self.continuity.on_gap(event)
            case SpeechStarted():
                self._unsettled[event.item_id] = self._playback is not None and self._playback.is_active
            case Terminal():
                decision = self._judge(event, epoch, now) if isinstance(event, Final) else None
                self._unsettled.pop(event.item_id, None)
                if isinstance(event, TimedOut | ReplayRequired):
                    self.continuity.on_loss()
                return decision
        return None

    def _judge(self, final: Final, epoch: int, now: float) -> Decision:
        policy = self._policy
        today = datetime.fromtimestamp(now / 1000, policy.time_zone).date()
        entities = find_entities(
            final.text, final.words, terms=policy.terms, today=today, confidence=final.confidence
        )
        fields: dict[str, Any] = {name: getattr(final, name) for name in _FROM_FINAL} | self._origin
        fields |= {"entities": entities, "decided_at_ms": round(now)}
        faults = tuple(self._faults(final, epoch))
        self._keys.append(final.idempotency_key)
        self._last_end_ms = final.end_ms
        if faults:
            return Rejected(**fields, reasons=faults)
        doubts, alternative = tuple(self._doubts(final, entities)), None
        if (second := final.second_opinion) and differ_in_key_facts(final.text, second):
            alternative = Reading(
                text=second, entities=find_entities(second, None, terms=policy.terms, today=today)
            )
            doubts += (Reason(check="second_opinion", message=f"The other model heard: {second}"),)
        self.continuity.on_turn(final)
        if doubts:
            expires_at_ms = round(now + 1000 * policy.hold_s)
            return Held(**fields, reasons=doubts, expires_at_ms=expires_at_ms, alternative=alternative)
        return Committed(**fields, reasons=())

    def _faults(self, final: Final, epoch: int) -> Iterator[Reason]:
        """Whether it was handled already is for the log to say, which keeps the first decision on a key."""
        if final.idempotency_key in self._keys:
            yield Reason(check="unique", message="This item has had a final.")
        if final.epoch != epoch:
            yield Reason(
                check="epoch", message=f"It is of epoch {final.epoch}, and the session is in {epoch}."
            )
        overtakes = next(iter(self._unsettled), None) != final.item_id
        if overtakes or final.start_ms < self._last_end_ms:
            yield Reason(check="order", message="It is not the next in spoken order.")
        if final.confidence is not None and final.confidence < self._policy.reject_below:
            yield Reason(check="confidence", message=f"Its confidence is {final.confidence:.2f}.")
        if self._playback and self._unsettled.get(final.item_id):
            if is_backchannel(final.text):
                yield Reason(check="backchannel", message="It only shows that the caller is listening.")
            elif is_echo(final.text, self._playback.recent_text):
                yield Reason(check="echo", message="It repeats what the agent was playing.")

    def _doubts(self, final: Final, entities: tuple[Entity, ...]) -> Iterator[Reason]:
        policy = self._policy
        if final.missing_ms > policy.max_missing_ms:
            yield Reason(check="frames", message=f"{final.missing_ms} ms of its audio never arrived.")
        if final.unheard_ms >= UNHEARD_MS:
            yield Reason(check="coverage", message=f"{final.unheard_ms} ms of its speech gave no words.")
        if not final.language_allowed:
            yield Reason(
                check="language", message=f"It is in {final.language}, which the session does not allow."
            )
        yield from self.continuity.doubts(final)
        yield from digit_doubts(final.text, entities, final.expected)
        yield from policy.doubts(final.confidence, entities)


_FROM_FINAL = Committed.model_fields.keys() & Final.model_fields.keys() - {"type", "cursor"}
