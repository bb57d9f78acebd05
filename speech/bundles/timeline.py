"""A bundle's events for people to read, and the rules that any session's events obey."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from ..events import AnyEvent, Decision, Final, ItemEvent, Meter, Recovered, SpeechStarted, Terminal
from .archive import Bundle, damage_explained
from .format import EVENT_LISTS

SHOWN = ("reason", "code", "state", "digit", "duration_ms", "vad_profile", "transcription_profile")


def describe(event: AnyEvent) -> str:
    fields = event.model_dump()
    words = [event.type, fields.get("item_id", "")]
    if "end_ms" in fields or "start_ms" in fields:
        words.append(
            "-".join(f"{fields[end] / 1000:.2f}" for end in ("start_ms", "end_ms") if end in fields) + " s"
        )
    if not isinstance(event, Final | Decision):
        words += [f"{name}={fields[name]}" for name in SHOWN if name in fields]
    words += [repr(fields[name]) for name in ("text", "message") if fields.get(name)]
    words += [reason["message"] for reason in fields.get("reasons", ())]
    if isinstance(event, Final):
        timing = event.timing
        stages = f"wait {timing.vad_wait_ms}, queue {timing.queue_ms}, decode {timing.decode_ms}"
        words += [event.model and f"by {event.model},", f"{timing.total_ms} ms after speech ({stages})"]
    return " ".join(filter(None, words))


def lines(bundle: Bundle) -> Iterator[str]:
    first, start = bundle.first, bundle.head.start
    yield f"Session {first.session_id}, trace {first.trace_id}, opened {first.server_received_at}"
    yield f"{start.request.contract.describe()}, {'with' if first.has_audio else 'without'} its audio"
    yield f"{bundle.head.profiles.names}, {start.engine.model}"
    for part in bundle.parts():
        with damage_explained():
            yield from (
                f"{ms / 1000:9.3f}  {describe(e)}" for ms, e in part.events if not isinstance(e, Meter)
            )


@damage_explained()
def summary(bundle: Bundle) -> dict[str, Any]:
    """All parts as one document, without the journal."""
    whole: dict[str, Any] = {"head": bundle.head.model_dump(mode="json")}
    for part in bundle.parts():
        fields = part.model_dump(mode="json", exclude={"head", "journal"})
        for name in ("frame_ranges", *EVENT_LISTS):
            whole.setdefault(name, []).extend(fields.pop(name))
        whole |= fields
    return dict(sorted(whole.items()))


class Rules:
    """Checks a session's events in order, with no audio."""

    def __init__(self) -> None:
        self._last: AnyEvent | None = None
        self._unsettled: dict[str, deque[str]] = {}
        self._final_end_ms: dict[str, int] = {}
        self._undecided: set[str] = set()
        self._is_redelivery = False

    def breaches(self, event: AnyEvent) -> Iterator[str]:
        last, self._last = self._last, event
        if last and event.cursor != last.cursor + 1:
            yield f"it follows event {last.cursor}"
        if last and event.epoch < last.epoch:
            yield "its epoch runs back"
        if last and last.type == "session.closed":
            yield "it follows session.closed"
        self._is_redelivery &= isinstance(event, Terminal | Decision)
        self._is_redelivery |= isinstance(event, Recovered)
        if isinstance(event, ItemEvent) and not self._is_redelivery:
            yield from self._item_breaches(event)
        if isinstance(event, Decision) and event.verdict != "confirm" and not self._is_redelivery:
            if event.item_id not in self._undecided:
                yield "its item has no final, or has been decided"
            self._undecided.discard(event.item_id)
        if isinstance(event, Decision) and event.verdict == "confirm":
            self._undecided.add(event.item_id)
        if event.type == "session.closed" and any(self._unsettled.values()):
            yield "an item has had no terminal event"

    def _item_breaches(self, event: ItemEvent) -> Iterator[str]:
        unsettled = self._unsettled.setdefault(event.track, deque())
        if isinstance(event, SpeechStarted):
            unsettled.append(event.item_id)
        elif event.item_id not in unsettled:
            yield "its item has not started, or has ended"
        elif isinstance(event, Terminal):
            if unsettled[0] != event.item_id:
                yield f"it overtakes {unsettled[0]}"
            unsettled.remove(event.item_id)
        if isinstance(event, Final):
            if event.start_ms < self._final_end_ms.get(event.track, 0):
                yield "it starts before the last final ended"
            self._final_end_ms[event.track] = event.end_ms
            self._undecided.add(event.item_id)
