"""Our events as the Realtime protocol's: append-only deltas, one item at a time."""

import secrets
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...speech import events
from ...speech.text.stability import CLOSING_MARKS, continuation
from ...speech.text.words import join_texts

Message = dict[str, Any]
TRANSCRIPTION = "conversation.item.input_audio_transcription"


@dataclass(eq=False)
class _Item:
    """What lies between two commits. That can be several of our segments, or none."""

    id: str = field(default_factory=lambda: f"item_{secrets.token_hex(10)}")
    texts: dict[str, str] = field(default_factory=dict)  # Stable or final, by segment.
    unsettled: set[str] = field(default_factory=set)
    sent: str = ""
    committed: bool = False
    previous_id: str | None = None
    languages: dict[str, None] = field(default_factory=dict)
    duration_ms: int = 0
    failure: str = ""


class Items:
    def __init__(self, *, beta: bool) -> None:
        self.manual = False
        self._beta = beta
        self._items: deque[_Item] = deque()
        self._last_id: str | None = None

    def translate(self, event: events.AnyEvent) -> Iterator[Message]:
        match event:
            case events.SpeechStarted():
                is_new = self._open_item is None
                item = self._open_item or self._add()
                item.texts[event.item_id] = ""
                item.unsettled.add(event.item_id)
                if is_new and not self.manual:
                    yield _buffer("speech_started", item_id=item.id, audio_start_ms=event.start_ms)
            case events.SpeechStopped() if item := self._open_item:
                if not self.manual:
                    yield _buffer("speech_stopped", item_id=item.id, audio_end_ms=event.end_ms)
                if not (self.manual and event.reason == "max_length"):
                    yield from self._commit(item)
            case events.EmptyCommit():  # The client waits for an answer, and an error would end its session.
                yield from self._commit(self._open_item or self._add())
            case events.Cleared():
                yield from self._clear()
            case events.Partial() if item := self._item_of(event):
                item.texts[event.item_id] = event.stable_text
            case events.Early() if item := self._item_of(event):  # Speech may go on, so its last mark waits.
                item.texts[event.item_id] = event.text.rstrip(CLOSING_MARKS)
            case events.Terminal() if item := self._item_of(event):
                _settle(item, event)
        yield from self._advance()

    def _clear(self) -> Iterator[Message]:
        """Drops the item that is not committed."""
        if (item := self._open_item) and self._items.pop().sent:
            # Clients that gather deltas in one buffer empty it only on a completion.
            yield _transcription("completed", item, transcript="", usage=_usage(item))
        yield _buffer("cleared")

    @property
    def _open_item(self) -> _Item | None:
        return self._items[-1] if self._items and not self._items[-1].committed else None

    def _add(self) -> _Item:
        self._items.append(_Item())
        return self._items[-1]

    def _item_of(self, event: events.ItemEvent) -> _Item | None:
        return next((item for item in self._items if event.item_id in item.texts), None)

    def _commit(self, item: _Item) -> Iterator[Message]:
        item.committed, item.previous_id, self._last_id = True, self._last_id, item.id
        yield _buffer("committed", item_id=item.id, previous_item_id=item.previous_id)
        yield _conversation("created" if self._beta else "added", item, None)

    def _advance(self) -> Iterator[Message]:
        while self._items:
            item = self._items[0]
            text = join_texts(_texts_in_order(item))
            if delta := continuation(item.sent, text):
                item.sent += delta
                yield _transcription("delta", item, delta=delta)
            if item.unsettled or not item.committed:
                return
            self._items.popleft()
            if item.failure:
                error = {"type": "transcription_error", "code": "recognition_failed", "message": item.failure}
                yield _transcription("failed", item, error=error)
                continue
            languages = [{"code": code} for code in item.languages]
            yield _transcription("completed", item, transcript=text, usage=_usage(item), languages=languages)
            if not self._beta:
                yield _conversation("done", item, text)


def _texts_in_order(item: _Item) -> Iterator[str]:
    """Up to the first segment that may still grow."""
    for segment, text in item.texts.items():
        yield text
        if segment in item.unsettled:
            return


def _settle(item: _Item, event: events.Terminal) -> None:
    item.unsettled.discard(event.item_id)
    item.texts[event.item_id] = ""
    item.duration_ms += 0 if isinstance(event, events.Superseded) else event.end_ms - event.start_ms
    match event:
        case events.Final():
            item.texts[event.item_id] = event.text
            item.languages |= {event.language: None} if event.language else {}
        case events.TimedOut():
            item.failure = "Recognition took too long."
        case events.ReplayRequired():
            item.failure = event.message


def _usage(item: _Item) -> Message:
    return {"type": "duration", "seconds": item.duration_ms / 1000}


def _buffer(type: str, **fields: Any) -> Message:
    return {"type": f"input_audio_buffer.{type}", **fields}


def _transcription(type: str, item: _Item, **fields: Any) -> Message:
    return {"type": f"{TRANSCRIPTION}.{type}", "item_id": item.id, "content_index": 0, **fields}


def _conversation(type: str, item: _Item, transcript: str | None) -> Message:
    content = [{"type": "input_audio", "transcript": transcript}]
    message = {
        "id": item.id,
        "object": "realtime.item",
        "type": "message",
        "status": "completed",
        "role": "user",
    }
    return {
        "type": f"conversation.item.{type}",
        "previous_item_id": item.previous_id,
        "item": message | {"content": content},
    }
