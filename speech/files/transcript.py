"""A recording's transcript, in the formats that `auricle transcribe` writes."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from ..errors import AuricleError
from ..events import AnyEvent, Closed, Error, Final, ReplayRequired, TimedOut
from . import subtitles

Format = Literal["text", "json", "srt", "vtt"]
SEGMENT_FIELDS = {"start_ms", "end_ms", "text", "language", "confidence", "speaker", "words"}
_ENDS_IN_CHINESE = re.compile("[\u3000-\u9fff\uff00-\uff65]$")


class FileTranscript:
    """Reads a file's events as they come, and adds what went wrong to `damage`."""

    def __init__(self, name: str, events: Iterable[AnyEvent], damage: list[str]) -> None:
        self._name = name
        self._events = events
        self.damage = damage
        self.duration_ms = 0

    def finals(self) -> Iterator[Final]:
        for event in self._events:
            match event:
                case Final():
                    yield event
                case Error(fatal=True):
                    raise AuricleError(event.code, event.message)
                case Error() if event.code != "format_mismatch":  # A file's header is to be believed.
                    self.damage.append(event.message)
                case ReplayRequired() | TimedOut():
                    cause = event.message if isinstance(event, ReplayRequired) else "it took too long"
                    raise AuricleError(
                        "recognition_failed", f"Recognition failed at {event.start_ms} ms: {cause}"
                    )
                case Closed():
                    self.duration_ms = max(stats.audio_ms for stats in event.stats.values())

    def render(self, format: Format) -> Iterator[str]:
        match format:
            case "text":
                yield from (f"{final.text}\n" for final in self.finals())
            case "srt":
                yield from subtitles.srt(self.finals())
            case "vtt":
                yield from subtitles.vtt(self.finals())
            case "json":
                segments = [final.model_dump(include=SEGMENT_FIELDS) for final in self.finals()]
                document = {
                    "file": self._name,
                    "duration_ms": self.duration_ms,
                    "text": join_texts(segment["text"] for segment in segments),
                    "segments": segments,
                    "damage": self.damage,
                }
                yield json.dumps(document, ensure_ascii=False) + "\n"


def join_texts(texts: Iterable[str]) -> str:
    """With spaces, except after Chinese."""
    return "".join(text if _ENDS_IN_CHINESE.search(text) else f"{text} " for text in texts).strip()
