"""Speech for tests: the project's synthetic clips, and real recordings where SPEECH_CORPUS names a folder."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from benchmarks.corpus import RATE, read_clips

CLIPS = {clip.id: clip for clip in read_clips(Path(__file__).parent / "data")}
MODEL = "openai/whisper-base"


@cache
def spoken(name, rate=RATE):
    return CLIPS[name].audio(rate)


def silence(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.float32)


def scene(*parts, rate=RATE):
    """Joins clip names, seconds of silence and arrays."""
    makers = {str: spoken, int: silence, float: silence, np.ndarray: lambda audio, _: audio}
    return np.concatenate([makers[type(part)](part, rate) for part in parts])


def corpus(name):
    """The clips of one set of real recordings. Skips the test without them."""
    if "SPEECH_CORPUS" not in os.environ:
        pytest.skip("SPEECH_CORPUS is not set")
    return read_clips(Path(os.environ["SPEECH_CORPUS"]) / name)
