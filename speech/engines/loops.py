"""Telling a decoder that is stuck from a speaker who repeats a word."""

from collections.abc import Sequence

LONGEST_PHRASE = 24
LOOP_TOKENS = 32
LOOP_REPEATS = 4


def is_looping(tokens: Sequence[int]) -> bool:
    """Whether the tokens end in more repetition than people produce."""
    if len(tokens) < LOOP_TOKENS:
        return False
    period, length = _repeated_tail(tokens)
    return length >= max(LOOP_TOKENS, LOOP_REPEATS * period)


def without_loop(tokens: tuple[int, ...]) -> tuple[int, ...]:
    """Keeps one round of the phrase on which a decoding got stuck."""
    period, length = _repeated_tail(tokens)
    return tokens[: len(tokens) - length + period]


def _repeated_tail(tokens: Sequence[int]) -> tuple[int, int]:
    """The period and length of the longest ending that says one phrase at least twice."""
    longest = (0, 0)
    for period in range(1, LONGEST_PHRASE + 1):
        length = period
        while length < len(tokens) and tokens[-1 - length] == tokens[period - 1 - length]:
            length += 1
        if length >= 2 * period and length > longest[1]:
            longest = (period, length)
    return longest
