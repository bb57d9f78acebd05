"""Finals as SRT and WebVTT."""

import html
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ..events import Final

MAX_CUE_COLUMNS = 84  # Two lines of 42. A Chinese character takes two columns.
MAX_CUE_MS = 7_000
MIN_CUE_MS = 1_000
SENTENCE_ENDS, CLAUSE_ENDS = tuple(".?!。？！"), tuple(",;:，、；：")


class Cue(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


def srt(finals: Iterable[Final]) -> Iterator[str]:
    for number, cue in enumerate(_all_cues(finals), 1):
        yield f"{number}\n{_span(cue, ',')}\n{cue.text}\n\n"


def vtt(finals: Iterable[Final]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in _all_cues(finals):
        yield f"{_span(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n"


def cues(final: Final) -> Iterator[Cue]:
    """Pieces short enough to read, cut at punctuation where there is some."""
    text, words = " ".join(final.text.split()), final.words
    if not words:
        yield Cue(final.start_ms, final.end_ms, text)
        return
    first, text_start, text_end = words[0], 0, 0
    for word, following in pairwise(words):
        text_end = word.end_in(text, text_end)
        shown = text[text_start:text_end].strip()
        fill = max(
            _columns(f"{shown} {following.text}") / MAX_CUE_COLUMNS,
            (following.end_ms - first.start_ms) / MAX_CUE_MS,
        )
        sentence = shown.endswith(SENTENCE_ENDS) and word.end_ms - first.start_ms >= MIN_CUE_MS
        if fill > 1 or sentence or (fill > 0.6 and shown.endswith(CLAUSE_ENDS)):
            yield Cue(first.start_ms, word.end_ms, shown)
            first, text_start = following, text_end
    end_ms = max(words[-1].end_ms, min(first.start_ms + MIN_CUE_MS, final.end_ms))
    yield Cue(first.start_ms, end_ms, text[text_start:].strip())


def _all_cues(finals: Iterable[Final]) -> Iterator[Cue]:
    return (cue for final in finals for cue in cues(final))


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _span(cue: Cue, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (cue.start_ms, cue.end_ms)
    )
