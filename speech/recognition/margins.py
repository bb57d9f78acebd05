"""Silence around a word that was cut tight. Without it both the VAD and the models often miss the word."""

from dataclasses import replace

import numpy as np

from ..engines import Request, Transcript
from ..engines.interface import shifted
from ..engines.model import RATE_HZ
from .guards import with_voice

BEFORE_MS, AFTER_MS = 300, 200
LONGEST_MS = 640
"""A live turn, with its usual padding, is longer."""
_PER_MS = RATE_HZ // 1000


def is_tight(request: Request) -> bool:
    return len(request.audio) < LONGEST_MS * _PER_MS and request.audio.any().item()


def with_margins(request: Request) -> Request:
    """The VAD hears it again too, and the surer of its two hearings counts."""
    audio = np.pad(request.audio, (BEFORE_MS * _PER_MS, AFTER_MS * _PER_MS))
    padded = with_voice(replace(request, audio=audio, voice_probability=None))
    return replace(
        padded, voice_probability=max(padded.voice_probability or 0, request.voice_probability or 0)
    )


def without_margins(heard: Transcript, request: Request) -> Transcript:
    end_ms = len(request.audio) // _PER_MS
    words = heard.words and tuple(
        replace(word, start_ms=min(max(word.start_ms, 0), end_ms), end_ms=min(max(word.end_ms, 0), end_ms))
        for word in shifted(heard.words, -BEFORE_MS)
    )
    return replace(heard, words=words)
