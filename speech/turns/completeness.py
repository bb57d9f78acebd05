"""Semantic end of turn: how long a pause must last, given the early transcript of what came before it."""

from typing import NamedTuple

import numpy as np

from ..engines import Expectation, Transcript
from ..profiles.schema import Eagerness
from ..text.spelling import spelling_of
from .wording import Wording


class Waits(NamedTuple):
    sure: float
    """The completeness from which the wait is the shortest."""
    complete_ms: int
    one_word_ms: int
    """At most. Whisper is unsure of any lone word, and most are answers."""
    doubtful_ms: int
    dictation_ms: int
    unfinished_ms: int


WAITS: dict[Eagerness, Waits] = {
    "high": Waits(0.4, 192, 500, 800, 1_500, 2_000),
    "medium": Waits(0.55, 256, 800, 1_500, 2_000, 4_000),
    "low": Waits(0.7, 512, 1_200, 2_500, 4_000, 8_000),
}
DOUBTFUL = 0.35
"""The completeness under which the wait grows no more: only the words can make it longer."""
SELDOM_LAST_SHARE = 0.6
HALTING_PAUSE_MS = 256
HALTING_DOUBT = 0.15
"""Taken off the completeness after such a pause in the same turn: who has halted once may do so again."""


def silence_wait_ms(
    eagerness: Eagerness, early: Transcript | None, expect: Expectation | None, longest_pause_ms: int = 0
) -> int:
    """`early` is None while it is on its way."""
    waits = WAITS[eagerness]
    if early is None:
        return waits.doubtful_ms
    wording = Wording(early.text)
    if wording.is_a_reply or _is_expected(early.text, expect):
        return waits.complete_ms
    digits, completeness = wording.last_digits, _completeness(early, wording)
    wants_digits = expect is not None and expect.kind == "digits"
    if wants_digits and len(digits.figures) == 1:  # The answer to a menu, or the start of a number.
        return (waits.one_word_ms + waits.doubtful_ms) // 2
    if digits.are_dictated or (wants_digits and digits.figures):
        return waits.one_word_ms if digits.fill_a_phone_number else waits.dictation_ms
    if wording.cannot_end_here:  # Unless it was misheard, which a sure ending suggests.
        return waits.doubtful_ms if (early.completeness or 0) >= waits.sure else waits.unfinished_ms
    if wants_digits and completeness < waits.sure:  # They may be misheard digits.
        return waits.dictation_ms
    completeness -= HALTING_DOUBT * (longest_pause_ms >= HALTING_PAUSE_MS)
    graded = np.interp(completeness, (DOUBTFUL, waits.sure), (waits.doubtful_ms, waits.complete_ms))
    is_an_answer = not early.text or (wording.is_one_word and not wording.seldom_ends_here)
    return min(round(graded), waits.one_word_ms) if is_an_answer else round(graded)


def _is_expected(text: str, expect: Expectation | None) -> bool:
    """The whole of an expected answer, and not the start of another: "New York" of "New York City"."""
    said = spelling_of(text)
    begun = {answer for answer in map(spelling_of, expect.words if expect else ()) if answer.startswith(said)}
    return begun == {said}


def _completeness(early: Transcript, wording: Wording) -> float:
    if early.completeness is None:
        return 0 if wording.trails_off or wording.seldom_ends_here else 1
    return early.completeness * (SELDOM_LAST_SHARE if wording.seldom_ends_here else 1)
