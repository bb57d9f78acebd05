"""Joining clips into one, without clicks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engines import Audio, Word
from ..engines.interface import shifted
from ..text.words import join_texts
from .clip import Clip, check_length
from .speech import SAMPLE_BYTES

AUDIBLE_SHARE = 0.02  # Of the clip's peak.
MARGIN_MS = 30  # Of quiet that stays around each part, since soft consonants hide in it.
FADE_MS = 5


def pause(length_ms: int) -> Clip:
    return Clip("", bytes(16 * length_ms * SAMPLE_BYTES), 16_000)


def splice(parts: Sequence[Clip]) -> Clip:
    """Cuts the quiet off each part and fades its edges. The result has word times if all its speech has."""
    check_length(sum(part.duration_ms for part in parts))
    rate_hz = max(part.rate_hz for part in parts)
    stretches: list[Audio] = []
    words: list[Word] = []
    start_ms = 0.0
    for part in parts:
        samples = part.samples_at(rate_hz)
        first, end = _audible_span(samples, rate_hz)
        stretches.append(_faded(samples[first:end], rate_hz))
        end_ms = start_ms + 1000 * (end - first) / rate_hz
        moved = shifted(part.words or (), start_ms - 1000 * first / rate_hz)
        words += (_within(word, round(start_ms), round(end_ms)) for word in moved)
        start_ms = end_ms
    timed = all(part.words is not None for part in parts if part.is_speech)
    text = join_texts(part.text for part in parts)
    return Clip.from_samples(text, np.concatenate(stretches), rate_hz, tuple(words) if timed else None)


def _audible_span(samples: Audio, rate_hz: int) -> tuple[int, int]:
    """All of a clip that is silent throughout."""
    levels, margin = np.abs(samples), MARGIN_MS * rate_hz // 1000
    audible = np.flatnonzero(levels >= AUDIBLE_SHARE * levels.max())
    return max(int(audible[0]) - margin, 0), min(int(audible[-1]) + 1 + margin, len(samples))


def _faded(samples: Audio, rate_hz: int) -> Audio:
    size = min(FADE_MS * rate_hz // 1000, len(samples) // 2)
    ramp, faded = np.sin(np.linspace(0, np.pi / 2, size)) ** 2, samples.copy()
    faded[:size] *= ramp
    faded[len(faded) - size :] *= ramp[::-1]
    return faded


def _within(word: Word, start_ms: int, end_ms: int) -> Word:
    start, end = (min(max(time, start_ms), end_ms) for time in (word.start_ms, word.end_ms))
    return replace(word, start_ms=start, end_ms=end)
