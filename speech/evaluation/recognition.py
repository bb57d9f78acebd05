"""How the finals' words differ from those that were said."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from ..entities import find_entities
from .metrics import Sheet
from .recording import Said, Span
from .scene import Passage, Truth
from .text import difference, errors, has_chinese, units
from .turns import Turn, holds, shared_ms

ANY_DAY = date(2026, 1, 1)  # Both texts must count "tomorrow" from the same one.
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
    for passages, finals in _groups(truth, [turn for turn in turns if turn.has_final]):
        said = [passage.said for passage in passages]
        language = next((each.language for each in said if each.language != "zh"), "zh")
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


def _groups(truth: Truth, finals: Sequence[Turn]) -> list[tuple[list[Passage], list[Turn]]]:
    """Passages that share a final are scored together. Any other final goes to the nearest recording."""
    groups: list[tuple[list[Passage], list[Turn]]] = []
    for passage in truth.passages:
        own = [turn for turn in finals if holds(turn, passage.span)]
        if groups and own and any(turn is own[0] for turn in groups[-1][1]):
            groups[-1][0].append(passage)
            groups[-1][1].extend(turn for turn in own if turn.span > groups[-1][1][-1].span)
        else:
            groups.append(([passage], own))
    places = [(passage.span, own) for passages, own in groups for passage in passages]
    places += [(span, []) for span in truth.untranscribed]
    placed = {id(turn) for _, own in groups for turn in own}
    for turn in finals:
        if id(turn) not in placed:
            _, own = max(places, key=lambda place, turn=turn: shared_ms(place[0], turn.span))
            own.append(turn)
    return [(passages, sorted(own, key=lambda turn: turn.span)) for passages, own in groups]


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
    """How many units only say again what came just before them."""
    return sum(match[0].count(" ") - match[1].count(" ") for match in _STUTTER.finditer(f"{scored} "))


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
