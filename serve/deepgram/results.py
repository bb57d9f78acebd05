"""One channel's events as Deepgram's messages. They have no item ids, so only the oldest item is shown."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...speech import events
from ...speech.engines import Word
from ..vendor import bare
from .query import Query

Message = dict[str, Any]


@dataclass
class _Item:
    id: str
    shown: bool = False
    finalized: bool = False


class Channel:
    def __init__(self, query: Query, index: int, count: int, metadata: Message) -> None:
        self.position = [index, count]
        self._query = query
        self._metadata = metadata
        self._items: deque[_Item] = deque()
        self._end_ms = 0
        self._last_word_end_ms: int | None = None

    def translate(self, event: events.AnyEvent) -> Iterator[Message]:
        match event:
            case events.SpeechStarted():
                yield from self.utterance_end(event.start_ms)
                self._items.append(_Item(event.item_id))
                if self._query.vad_events:
                    yield {
                        "type": "SpeechStarted",
                        "channel": self.position,
                        "timestamp": event.start_ms / 1000,
                    }
            case events.Partial() | events.Early():
                if self._query.interim_results and event.item_id == self._items[0].id:
                    self._items[0].shown = True
                    yield self._results(event.start_ms, event.end_ms, event)
            case events.SpeechStopped(reason="commit") | events.EmptyCommit() if self._items:
                self._items[-1].finalized = True
            case events.EmptyCommit():
                yield self._results(self._end_ms, self._end_ms, None) | {
                    "is_final": True,
                    "from_finalize": True,
                }
            case events.Terminal():
                yield from self._settle(self._items.popleft(), event)

    def utterance_end(self, heard_ms: float) -> Iterator[Message]:
        """Due once the audio has gone on for `utterance_end_ms` without another word."""
        wait_ms, last_ms = self._query.utterance_end_ms, self._last_word_end_ms
        if wait_ms is not None and last_ms is not None and not self._items and heard_ms - last_ms >= wait_ms:
            self._last_word_end_ms = None
            yield {"type": "UtteranceEnd", "channel": self.position, "last_word_end": last_ms / 1000}

    def _settle(self, item: _Item, event: events.Terminal) -> Iterator[Message]:
        self._end_ms, final = event.end_ms, event if isinstance(event, events.Final) else None
        if final:
            self._last_word_end_ms = final.words[-1].end_ms if final.words else final.end_ms
        elif isinstance(event, events.TimedOut | events.ReplayRequired):
            yield error_message(
                event.type, f"The speech at {event.start_ms / 1000} s could not be transcribed."
            )
        if final or item.shown or item.finalized or self._query.vad_events:
            yield self._results(event.start_ms, event.end_ms, final) | {
                "is_final": True,
                "speech_final": event.end_reason != "max_length" and self._query.endpointing is not False,
                "from_finalize": item.finalized,
            }

    def _results(self, start_ms: int, end_ms: int, said: events.Caption | events.Final | None) -> Message:
        # Clients need a number for confidence, so unknown is 0, which no threshold takes for high.
        alternative = {
            "transcript": said.text if said else "",
            "confidence": (said and said.confidence) or 0.0,
            "words": [_word(word) for word in said.words or ()] if isinstance(said, events.Final) else [],
        }
        if said and said.language:
            alternative["languages"] = [said.language]
        return {
            "type": "Results",
            "channel_index": self.position,
            "start": start_ms / 1000,
            "duration": (end_ms - start_ms) / 1000,
            "is_final": False,
            "speech_final": False,
            "from_finalize": False,
            "channel": {"alternatives": [alternative]},
            "metadata": self._metadata,
        }


def error_message(variant: str, description: str, type: str = "Error") -> Message:
    return {"type": type, "variant": variant, "description": description, "message": description}


def _word(word: Word) -> Message:
    return {
        "word": bare(word.text).lower(),
        "punctuated_word": word.text,
        "start": word.start_ms / 1000,
        "end": word.end_ms / 1000,
        "confidence": word.confidence or 0.0,
    }
