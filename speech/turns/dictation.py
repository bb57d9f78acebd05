"""How long a pause must last in a number or an email address, which people say in parts.

This applies with or without semantic end of turn.
"""

from functools import lru_cache

from ..engines import Expectation, Transcript
from ..entities.digits import digit_strings, passes_luhn
from ..profiles.schema import Eagerness
from ..text.words import split_words
from .completeness import WAITS, silence_wait_ms
from .wording import Wording

SHORT_OF_LENGTH = 1.5
"""The wait is this many times longer while digits are known to be missing."""
CARD_DIGITS = 16
PREAMBLE_WORDS = 3
"""So few words may lead up to the number, as "sure, okay" does, or be its first group, misheard."""


class Dictation:
    def __init__(self, eagerness: Eagerness | None, expect: Expectation | None) -> None:
        self._eagerness: Eagerness = eagerness or "medium"
        self._waits = WAITS[self._eagerness]
        self._expect = expect if expect and expect.kind == "digits" else None
        self._length = self._expect and self._expect.length
        self._longest_ms = round(self._waits.dictation_ms * (SHORT_OF_LENGTH if self._length else 1))

    def blind_wait_ms(self, caption: str) -> int:
        """The least wait of a pause whose early transcript has not come. The caption lacks the last words."""
        return self._longest_ms if self._expect or _may_be_dictating(caption) else 0

    def wait_ms(self, early: Transcript, usual_ms: int) -> int:
        wording = Wording(early.text)
        if self._length:
            return self._wait_for_length_ms(early.text, wording, usual_ms)
        digits = wording.last_digits
        if len(digits.figures) == CARD_DIGITS and passes_luhn(digits.figures):
            return min(usual_ms, self._waits.one_word_ms)
        if self._expect:
            return max(usual_ms, silence_wait_ms(self._eagerness, early, self._expect))
        is_unfinished = (digits.are_dictated and not digits.fill_a_phone_number) or wording.is_inside_an_email
        return max(usual_ms, self._longest_ms) if is_unfinished else usual_ms

    def _wait_for_length_ms(self, text: str, wording: Wording, usual_ms: int) -> int:
        lengths = [len(each.value) for each in digit_strings(text)]
        if self._length in lengths[-1:] and wording.last_digits.figures:
            return min(usual_ms, self._waits.complete_ms)
        is_a_sentence = len(split_words(text)) > PREAMBLE_WORDS and not (
            wording.cannot_end_here or wording.seldom_ends_here or wording.trails_off
        )
        if is_a_sentence and (self._length in lengths or not lengths):
            return usual_ms
        return max(usual_ms, self._longest_ms)


@lru_cache(256)  # It is asked again with every batch of frames.
def _may_be_dictating(caption: str) -> bool:
    wording = Wording(caption)
    return wording.may_lead_to_digits or wording.is_inside_an_email
