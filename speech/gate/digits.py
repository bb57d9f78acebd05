"""Checks on a dictated number that need no confidence: its length, and a card's check digit."""

import re
from collections.abc import Iterator

from ..engines import Expectation
from ..entities.digits import digit_strings, passes_luhn
from ..events import Entity, Reason

CARD_LENGTHS = range(13, 20)
USUAL_CARD_LENGTHS = (15, 16, 19)  # At other lengths it is more likely a telephone's or an identity number.
_CARD = re.compile(r"\b(card|visa|mastercard|amex)\b|卡", re.IGNORECASE)


def digit_doubts(text: str, entities: tuple[Entity, ...], expect: Expectation | None) -> Iterator[Reason]:
    # Without an entity, the "one" of "one moment" is no number.
    spans = [each.span for each in entities if each.kind in ("number", "phone", "amount", "date")]
    numbers = [
        each.value for each in digit_strings(text) if any(a < each.end and each.start < b for a, b in spans)
    ]
    if expect and expect.length and numbers and expect.length not in map(len, numbers):
        count = max(map(len, numbers))
        yield Reason(check="length", message=f"{expect.length} digits were expected, and it has {count}.")
    for digits in numbers:
        if _is_a_card(digits, text, expect) and not passes_luhn(digits):
            yield Reason(
                check="check_digit", message=f"The card ending in {digits[-4:]} fails its check digit."
            )


def _is_a_card(digits: str, text: str, expect: Expectation | None) -> bool:
    if len(digits) not in CARD_LENGTHS:
        return False
    if expect and expect.card is not None:
        return expect.card
    return len(digits) in USUAL_CARD_LENGTHS or _CARD.search(text) is not None
