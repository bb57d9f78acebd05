"""Strings of digits as they are dictated: in groups, with any pauses and marks between them."""

from collections.abc import Iterator

from .numerals import Numeral, numerals
from .scanning import folded, pattern

_BETWEEN_GROUPS = pattern(r"(?:[\s,，.。、…()—-]|\b(?:u+[hm]+|er+m?|dash)\b|[呃嗯])*")


def digit_strings(text: str) -> list[Numeral]:
    """Each run of whole numbers as one: "415, um, 555-0132" is 4155550132."""
    return list(_joined(folded(text)))


def passes_luhn(digits: str) -> bool:
    """The check that the last digit of a payment card's number makes on the others."""
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(each // 10 + each % 10 for each in weighted) % 10 == 0


def _joined(plain: str) -> Iterator[Numeral]:
    run: Numeral | None = None
    for group in numerals(plain):
        if not group.value.isdigit():
            continue
        if run and _BETWEEN_GROUPS.fullmatch(plain, run.end, group.start):
            run = Numeral(run.start, group.end, run.value + group.value, True)
        else:
            yield from filter(None, [run])
            run = group
    yield from filter(None, [run])
