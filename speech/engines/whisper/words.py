"""From timed tokens to timed words of the cleaned text."""

import re
from collections.abc import Sequence
from statistics import fmean

from ..interface import Word
from .backend import Alignment
from .features import POSITION_MS
from .text import HAN, letters
from .vocabulary import Vocabulary

_UNSPACED = f"{HAN}\u3040-\u30fa"
_WORD = re.compile(rf"\W*(?:[{_UNSPACED}]|[^\s{_UNSPACED}，。？！；：、]+)[^\w\s“‘《「（]*(?:\W+$)?")


def timed_words(
    text: str, tokens: Sequence[int], alignment: Alignment, vocabulary: Vocabulary, duration_ms: int
) -> tuple[Word, ...]:
    """Words are what spaces separate, and single characters in Chinese and Japanese."""
    spans = _letter_spans(tokens, vocabulary)
    times = [min(position * POSITION_MS, duration_ms) for position in alignment.boundaries]

    def time_at(place: float) -> int:
        token = min(int(place), len(tokens) - 1)
        return round(times[token] + (place - token) * (times[token + 1] - times[token]))

    words, used = [], 0
    for word in _WORD.findall(text):
        own = spans[used : used + len(letters(word))] or [(spans[-1][1],) * 2]
        used += len(letters(word))
        start, end = own[0][0], own[-1][1]
        confidence = fmean(alignment.probabilities[min(int(place), len(tokens) - 1)] for place, _ in own)
        words.append(Word(word.strip(), time_at(start), time_at(end), confidence))
    return tuple(words)


def _letter_spans(tokens: Sequence[int], vocabulary: Vocabulary) -> list[tuple[float, float]]:
    """Where each letter starts and ends, counted in tokens: a token may hold several, or part of one."""
    spans, first = [], 0
    for stop in range(1, len(tokens) + 1):
        piece = vocabulary.decode(tokens[first:stop])
        if piece.endswith("\ufffd") and stop < len(tokens):
            continue
        count = len(letters(piece))
        edges = [first + (stop - first) * index / max(count, 1) for index in range(count + 1)]
        spans += zip(edges, edges[1:], strict=False)
        first = stop
    return spans
