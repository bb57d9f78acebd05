"""A recording and its labels, whichever kind of manifest they came from."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from ..entities.scanning import folded
from ..errors import AuricleError
from ..models import Model, explained

Span = tuple[float, float]
TO_THE_END = float("inf")
SYNONYMS = {
    "audio": "audio_filepath audio_path audio_file path file file_name filename wav wav_filename",
    "text": "transcript transcription sentence reference",
    "language": "lang locale",
    "speaker": "speaker_id client_id",
    "start": "start_s offset",
    "end": "end_s",
    "duration": "duration_s",
}
_MARKS = re.compile(r"\s*(?:\[(?:noise|cough|laughter|music|silence)\]\s*)+", re.IGNORECASE)
LANGUAGE_NAMES = {"english": "en", "chinese": "zh", "mandarin": "zh", "cmn": "zh", "中文": "zh"}


@dataclass(frozen=True)
class Said:
    """The words of a whole recording, or of the seconds in `span`."""

    text: str
    language: str | None = None
    entities: tuple[str, ...] | None = None
    span: Span | None = None


@dataclass(frozen=True)
class Recording:
    source: str
    """The name of its manifest."""
    id: str
    audio: Path
    said: tuple[Said, ...] = ()
    speech: tuple[Span, ...] | None = None
    """In seconds and in order. None is unknown, and empty means that nobody speaks."""
    turns: tuple[tuple[float, float, str], ...] = ()
    speaker: str | None = None
    may_contain_voices: bool = False
    channel: int | None = None
    """Of a stereo file. None is the mix."""

    @property
    def name(self) -> str:
        return f"{self.source}/{self.id}"


def field_name(heading: str) -> str:
    """The field that a column's heading or a JSON key stands for."""
    name = re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")
    return next((field for field, others in SYNONYMS.items() if name in others.split()), name)


def _from_cell(value: Any) -> Any:
    """A spreadsheet holds a list as JSON in a cell."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("should be a list in JSON") from None


def _seconds(value: Any) -> Any:
    """Also with a decimal comma, or as h:mm:ss. No recording is long enough for a thousands separator."""
    if isinstance(value, str) and re.fullmatch(r"(\d+:){0,2}\d+([.,]\d+)?", value.strip()):
        parts = reversed(value.replace(",", ".").split(":"))
        return sum(float(part) * 60**place for place, part in enumerate(parts))
    return value


def _forwards(span: tuple[Any, ...]) -> tuple[Any, ...]:
    if span[1] <= span[0]:
        raise ValueError(f"it ends at {span[1]:g} s, which is not after its start at {span[0]:g} s")
    return span


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0)]
_Span = Annotated[tuple[Seconds, Seconds], AfterValidator(_forwards)]
_Turn = Annotated[tuple[Seconds, Seconds, str], AfterValidator(_forwards)]


class _Row(Model):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, str_strip_whitespace=True)

    audio: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    id: str | None = None
    text: str | None = None
    language: str | None = None
    speaker: str | None = None
    entities: Annotated[tuple[str, ...] | None, BeforeValidator(_from_cell)] = None
    speech: Annotated[tuple[_Span, ...] | None, BeforeValidator(_from_cell)] = None
    turns: Annotated[tuple[_Turn, ...] | None, BeforeValidator(_from_cell)] = None
    start: Seconds | None = None
    end: Seconds | None = None
    duration: Any = None  # Read only beside a start.
    may_contain_voices: bool | None = None
    channel: int | None = Field(default=None, ge=0, le=1)


def recordings(source: str, folder: Path, rows: Iterable[tuple[str, Mapping[str, Any]]]) -> list[Recording]:
    """Each row comes with its place, for messages. Timed rows about one channel make one recording."""
    whole: list[Recording] = []
    timed: dict[tuple[Path, int | None], list[Recording]] = {}
    for place, fields in _with_turns_as_rows(rows):
        named = {field_name(key): value for key, value in fields.items()}
        with explained("bad_manifest", place):  # A field's own name wins over a synonym.
            row = _Row.model_validate(named | {key: fields[key] for key in SYNONYMS if key in fields})
        span = _span(row, place)
        recording = _recording(row, source, folder, span)
        (timed.setdefault((recording.audio, row.channel), []) if span else whole).append(recording)
    return whole + [_joined(parts) for parts in timed.values()]


def union(spans: Iterable[Span]) -> tuple[Span, ...]:
    """In order, with those that overlap made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return tuple(joined)


def _with_turns_as_rows(
    rows: Iterable[tuple[str, Mapping[str, Any]]],
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """A turn that is an object is a timed row about its row's file."""
    for place, fields in rows:
        turns = fields.get("turns")
        if not (turns and isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
            yield place, fields
            continue
        shared = {key: value for key, value in fields.items() if field_name(key) in ("audio", "language")}
        yield from ((f"{place}, turn {number}", shared | turn) for number, turn in enumerate(turns, 1))


def _span(row: _Row, place: str) -> Span | None:
    if row.start is None and row.end is None:
        return None
    if (start := row.start) is None:
        raise AuricleError("bad_manifest", f"{place} has an end but no start.")
    try:
        end = TO_THE_END if row.duration is None else start + float(_seconds(row.duration))
        return _forwards((start, end if row.end is None else row.end))
    except (TypeError, ValueError) as error:
        raise AuricleError("bad_manifest", f"{place}: {error}.") from None


def _recording(row: _Row, source: str, folder: Path, span: Span | None) -> Recording:
    audio = folder / Path(row.audio.replace("\\", "/"))
    language = re.split(r"[\W_]", folded(row.language))[0] if row.language else None
    language = language and LANGUAGE_NAMES.get(language, language)
    labelled = row.turns if row.speech is None else row.speech
    speech = None if labelled is None else union((each[0], each[1]) for each in labelled)
    if span:
        speech = () if row.text is not None and not _MARKS.sub("", row.text) else (span,)
    elif row.may_contain_voices and not speech:
        speech = None
    elif row.text == "" and speech is None:
        speech = ()
    return Recording(
        source,
        row.id or audio.stem,
        audio,
        (Said(row.text, language, row.entities, span),) if row.text and speech != () else (),
        speech,
        tuple(sorted(row.turns or ())),
        row.speaker or None,
        bool(row.may_contain_voices),
        row.channel,
    )


def _joined(parts: list[Recording]) -> Recording:
    parts = sorted(parts, key=lambda part: part.speech or ())
    return replace(
        parts[0],
        id=parts[0].audio.stem + ("" if parts[0].channel is None else f"#{parts[0].channel}"),
        said=tuple(said for part in parts for said in part.said),
        speech=union(span for part in parts for span in part.speech or ()),
        turns=tuple((*span, part.speaker) for part in parts if part.speaker for span in part.speech or ()),
    )
