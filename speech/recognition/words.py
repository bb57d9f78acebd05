"""From timed tokens to timed words of the cleaned text."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

from ..engines import Audio, Word
from ..engines.interface import word_confidence
from ..engines.model import POSITION_MS, POSITION_SAMPLES, Alignment, Vocabulary
from ..text.spelling import letters
from ..text.words import split_words

FLOOR = 0.3


def floored(confidence: float, words: tuple[Word, ...]) -> float:
    """A long final is seldom exact. It keeps a share of its words' mean, to be held and not rejected."""
    return max(confidence, FLOOR * (word_confidence(words) or 0))


def timed_words(
    text: str, tokens: Sequence[int], alignment: Alignment, vocabulary: Vocabulary, audio: Audio
) -> tuple[Word, ...]:
    spans = _letter_spans(tokens, vocabulary)
    frames = audio[: len(audio) // POSITION_SAMPLES * POSITION_SAMPLES].reshape(-1, POSITION_SAMPLES)
    loudness = frames.std(axis=1)
    background = float(np.percentile(loudness, 10)) if len(loudness) else 0.0
    boundaries = np.minimum(alignment.boundaries, len(loudness))

    words, used = [], 0
    for word in split_words(text):
        own = spans[used : used + len(letters(word))] or [(spans[-1][1],) * 2]
        used += len(letters(word))
        start, end = np.interp([own[0][0], own[-1][1]], range(len(boundaries)), boundaries).round()
        if alignment.ends:
            end = max(start, min(end, alignment.ends[max(math.ceil(own[-1][1]) - 1, 0)]))
        start, end = _audible(loudness, int(start), int(end), background)
        confidence = fmean(alignment.probabilities[min(int(place), len(tokens) - 1)] for place, _ in own)
        words.append(Word(word.strip(), start * POSITION_MS, end * POSITION_MS, confidence))
    return tuple(words)


def _audible(loudness: np.ndarray, start: int, end: int, background: float) -> tuple[int, int]:
    """Trims the quiet from a span, since the alignment gives each pause to the word after it."""
    span = loudness[start:end]
    loud = np.flatnonzero(span > max(span.max(initial=0) / 30, min(2 * background, span.max(initial=0) / 2)))
    return (start + int(loud[0]), start + int(loud[-1]) + 1) if loud.size else (start, end)


def _letter_spans(tokens: Sequence[int], vocabulary: Vocabulary) -> list[tuple[float, float]]:
    """Where each letter starts and ends, counted in tokens: a token may hold several, or part of one."""
    spans, first = [], 0
    for stop in range(1, len(tokens) + 1):
        piece = vocabulary.decode(tokens[first:stop])
        if piece.endswith("\ufffd") and stop < len(tokens):
            continue
        count = len(letters(piece))
        edges = [first + (stop - first) * index / max(count, 1) for index in range(count + 1)]
        spans += pairwise(edges)
        first = stop
    return spans
