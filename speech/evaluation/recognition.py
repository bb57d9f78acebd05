"""How the finals' words differ from those that were said."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..entities import find_entities
from ..entities.key_facts import ANY_DAY
from .labelling import groups
from .metrics import Sheet
from .recording import Said, Span
from .scene import Truth
from .text import difference, errors, has_chinese, units
from .turns import Turn, shared_ms

NOTABLE_UNITS = 2
RECOVERED_SHARE, GARBLED_SHARE = 0.8, 0.5
_STUTTER = re.compile(r"(?<!\S)((?:\S+ ){1,40}?)\1+")


@dataclass(frozen=True)
class Reading:
    """What was said in a stretch and what was heard, each as written and as scored."""

    span: Span
    said: str
    heard: str
    said_units: str
    heard_units: str
    errors: int

    @property
    def size(self) -> int:
        return len(self.said_units.split())


def score_recognition(sheet: Sheet, truth: Truth, turns: Sequence[Turn]) -> list[Reading]:
    readings = []
    for group in groups(truth, [turn for turn in turns if turn.has_final]):
        passages, finals, language = group.passages, group.finals, group.language
        said = [passage.said for passage in passages]
        texts = " ".join(each.text for each in said), " ".join(turn.text for turn in finals)
        scored = [units(text, language) for text in texts]
        span = (passages[0].span[0], max(passage.span[1] for passage in passages))
        readings.append(reading := Reading(span, *texts, scored[0], scored[1], errors(*scored)))
        _score_words(sheet, reading)
        for is_right in _entities(said, reading, language):
            sheet.check("entity_accuracy", is_right, span)
    return readings


def score_recovery(sheet: Sheet, truth: Truth, turns: Sequence[Turn], readings: Sequence[Reading]) -> None:
    """Most of the speech must be in finals that the gate let by, and most of its known words right."""
    for overlap in truth.overlaps:
        speech = overlap.survivor
        covered = sum(max(shared_ms(turn.span, speech), 0) for turn in turns if turn.outcome == "final")
        own = [reading for reading in readings if shared_ms(reading.span, speech) > 0]
        garbled = any(reading.errors > GARBLED_SHARE * reading.size for reading in own)
        recovered = covered >= RECOVERED_SHARE * (speech[1] - speech[0]) and not garbled
        sheet.check(f"{overlap.kind}_recovery_rate", recovered, overlap.span)


def _score_words(sheet: Sheet, reading: Reading) -> None:
    said, heard = reading.said_units, reading.heard_units
    sheet.count("error_rate", reading.errors, reading.size)
    if not has_chinese(said):
        sheet.count("wer", reading.errors, reading.size)
    letters = [text.replace(" ", "") for text in (said, heard)]
    sheet.count("cer", errors(*map(" ".join, letters)), len(letters[0]))
    sheet.check("empty_transcript_rate", not reading.heard, reading.span)
    changes = list(difference(said, heard))
    ends = changes[:1] + changes[-1:] if heard else []
    truncated = any(kind == "delete" and len(lost) >= NOTABLE_UNITS for kind, lost, _ in ends)
    sheet.check("truncated_transcript_rate", truncated, reading.span)
    sheet.check("repeated_transcript_rate", _repeats(heard) - _repeats(said) >= NOTABLE_UNITS, reading.span)


def _repeats(scored: str) -> int:
    """How many units only say again what came just before them. The zeros of 1000 do not."""
    stutters = (match for match in _STUTTER.finditer(f"{scored} ") if not match[1].strip().isdigit())
    return sum(match[0].count(" ") - match[1].count(" ") for match in stutters)


def _entities(said: Sequence[Said], reading: Reading, language: str | None) -> Iterator[bool]:
    """Those that the labels list, or else those that the gate would find in them, by their values."""
    heard = Counter(_values(reading.heard))
    for each in said:
        for value in _values(each.text) if each.entities is None else ():
            heard[value] -= 1
            yield heard[value] >= 0
        for entity in each.entities or ():
            yield f" {units(entity, language)} " in f" {reading.heard_units} "


def _values(text: str) -> list[str]:
    """All negations are one value, since "don't" and "do not" mean the same."""
    entities = find_entities(text, None, today=ANY_DAY)
    return ["not" if entity.kind == "negation" else entity.value for entity in entities]
