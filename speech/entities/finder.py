"""From a final's text and words to its entities."""

from collections.abc import Sequence
from datetime import date
from functools import partial

from ..engines import Word
from ..events import Entity
from ..text.spelling import letters
from .amounts import find_amounts
from .dates import find_dates
from .emails import find_emails
from .negations import find_negations
from .numbers import find_numbers
from .scanning import Found, folded, without
from .terms import find_terms


def find_entities(
    text: str,
    words: Sequence[Word] | None,
    *,
    terms: Sequence[str] = (),
    today: date,
    confidence: float | None = None,
) -> tuple[Entity, ...]:
    """In order of span. Only a term can overlap another entity.

    `confidence` stands in for that of words which are not given, or have none.
    """
    rest = plain = folded(text)
    found = list(find_terms(plain, tuple(terms)))
    for find in (find_emails, partial(find_dates, today=today), find_amounts, find_numbers, find_negations):
        if claimed := list(find(rest)):
            found += claimed
            rest = without(rest, claimed)
    word_at = _word_of_each_letter(plain, words or ()) if found else {}
    return tuple(
        _entity(each, text, word_at, confidence) for each in sorted(found, key=lambda at: (at.start, at.end))
    )


def warm_up() -> None:
    """Loads the tables for Chinese, which the first such final would otherwise wait for."""
    find_entities("兩千五百塊", None, today=date.min)


def _word_of_each_letter(plain: str, words: Sequence[Word]) -> dict[int, Word]:
    """By its place in the text, for as long as the words spell the text."""
    places = [place for place, character in enumerate(plain) if character.isalnum()]
    spelling, word_at = letters(plain), {}
    for word in words:
        own, used = letters(folded(word.text)), len(word_at)
        if not spelling.startswith(own, used):
            break
        word_at |= dict.fromkeys(places[used : used + len(own)], word)
    return word_at


def _entity(found: Found, text: str, word_at: dict[int, Word], confidence: float | None) -> Entity:
    places = [place for place in range(found.start, found.end) if text[place].isalnum()]
    words = [word_at[place] for place in places] if places and places[-1] in word_at else []
    confidences = [word.confidence for word in words if word.confidence is not None]
    if words and len(confidences) == len(words):
        confidence = min(confidences)
    return Entity(
        kind=found.kind,
        text=text[found.start : found.end],
        value=found.value,
        span=(found.start, found.end),
        start_ms=words[0].start_ms if words else None,
        end_ms=words[-1].end_ms if words else None,
        confidence=None if found.ambiguous else confidence,
    )
