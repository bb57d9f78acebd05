"""A recording's transcript, in the formats that `auricle transcribe` writes."""

import json
from collections.abc import Iterable, Iterator
from typing import Literal

from ..errors import AuricleError
from ..events import AnyEvent, Closed, Error, Final, ReplayRequired, TimedOut
from ..text.words import join_texts
from . import subtitles

Format = Literal["text", "json", "srt", "vtt"]
SEGMENT_FIELDS = {"start_ms", "end_ms", "text", "language", "confidence", "speaker", "model", "words"}


class FileTranscript:
    """Picks the finals from a file's events, and adds what went wrong to `damage`."""

    def __init__(self, damage: list[str]) -> None:
        self.damage = damage
        self.duration_ms = 0

    def finals(self, events: Iterable[AnyEvent]) -> Iterator[Final]:
        for event in events:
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
                case Closed(reason="shutdown" | "abandoned"):
                    raise AuricleError("busy", "The server ended the work before the end of the file.")
                case Closed():
                    self.duration_ms = max(stats.audio_ms for stats in event.stats.values())

    def render(self, finals: Iterable[Final], format: Format, name: str = "") -> Iterator[str]:
        match format:
            case "text":
                yield from (f"{final.text}\n" for final in finals)
            case "srt":
                yield from subtitles.srt(finals)
            case "vtt":
                yield from subtitles.vtt(finals)
            case "json":
                segments = [final.model_dump(include=SEGMENT_FIELDS) for final in finals]
                document = {
                    "file": name,
                    "duration_ms": self.duration_ms,
                    "text": join_texts(segment["text"] for segment in segments),
                    "segments": segments,
                    "damage": self.damage,
                }
                yield json.dumps(document, ensure_ascii=False) + "\n"
