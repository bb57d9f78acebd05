"""Clips and libraries for tests."""

import numpy as np

from auricle.speech.clips import Clip, ClipLibrary
from auricle.speech.clips.library import Manifest
from tests.recordings import CLIPS, spoken


def tone(text, hz=440, seconds=0.2, rate=16_000, words=None):
    """It starts at its peak, so that a careless joint clicks."""
    samples = 0.5 * np.cos(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)
    return Clip.from_samples(text, samples.astype(np.float32), rate, words)


def recorded(name, rate=16_000):
    return Clip.from_samples(CLIPS[name].text, spoken(name, rate), rate)


def library(texts, **manifest):
    """Each clip is a tone of its own pitch."""
    clips = {name: tone(text, 200 + 50 * index) for index, (name, text) in enumerate(texts.items())}
    return ClipLibrary(clips, Manifest(version=1, **manifest))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
