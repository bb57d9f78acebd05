"""What an agent would act on in a text, and whether two readings of one turn agree on it."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

from ..events import Entity
from ..text.spelling import letters
from .finder import find_entities
from .numerals import numerals
from .scanning import folded, pattern

ANY_DAY = date(2026, 1, 1)  # Two texts must count "tomorrow" from the same one.
NUMERIC = ("number", "amount", "date", "phone")
_YES = pattern(r"\b(?:yes|yeah|yea|yep|yup)\b|^(?:[是对好]的|可以|没错|[是对好行，]+。?$)")
_NO = pattern(r"^\W*(?:no|nope|nah)\b|\b(?:no|nope|nah)(?=[,.!?]|$)")


def key_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where it has an amount, a number, a date, or a yes or no."""
    yield from (each.span for each in find_entities(text, None, today=ANY_DAY) if each.kind in NUMERIC)
    yield from (match.span() for answer in (_YES, _NO) for match in answer.finditer(folded(text)))


def answer_in(text: str, entities: Sequence[Entity]) -> tuple[bool, int]:
    """Whether it says yes, and how often it says no. "No, no" is once."""
    negations = [each for each in entities if each.kind == "negation"]
    repeats = sum(
        one.value == other.value and not letters(text[one.span[1] : other.span[0]])
        for one, other in pairwise(negations)
    )
    return _YES.search(folded(text)) is not None, len(negations) - repeats


def differ_in_key_facts(one: str, other: str) -> bool:
    """In value and in sound too: "two three" is two numbers and 23 is one, but they are said alike."""
    found = [find_entities(text, None, today=ANY_DAY) for text in (one, other)]
    if answer_in(one, found[0]) != answer_in(other, found[1]):
        return True
    first, second = ([each for each in entities if each.kind in NUMERIC] for entities in found)
    is_same_value = [each.value for each in first] == [each.value for each in second]
    return not is_same_value and _in_figures(first) != _in_figures(second)


def _in_figures(entities: Sequence[Entity]) -> str:
    """Their words run together, with each number as figures. A decimal point and a currency sign count."""
    spelt = ""
    for text in (folded(each.text) for each in entities):
        at = 0
        for numeral in numerals(text):
            spelt, at = spelt + text[at : numeral.start] + numeral.value.replace(".", "point"), numeral.end
        spelt += text[at:]
    return "".join(each for each in spelt if each.isalnum() or each in "$€£¥%")
