"""Faults that play without an error, and sound wrong or mislead the agent."""

import asyncio
import re
import warnings
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import partial

import numpy as np
from cn2an import transform
from text_to_num import alpha2digit

from ..audio.mismatch import AUDIBLE_PEAK, FormatWatch
from ..audio.normalizer import CLIPPING_LEVEL
from ..engines import Engine
from ..settings import Settings
from .clip import Clip
from .listener import Listener
from .loader import Inventory, Recording
from .recordings import RAW
from .source import find_source
from .wording import language_of, spoken_words

MAX_CLIPPED_SHARE = 0.002
MIN_SIMILARITY = {"en": 0.75, "zh": 0.5}  # A recognizer often writes a Chinese syllable's other character.
BLOCK_BYTES = 3_200


def check_voice(settings: Settings) -> list[str]:
    """Before a server starts: raises for what cannot be played, and returns the warnings."""
    if settings.voice_source:
        find_source(settings.voice_source)
    inventory = Inventory.of(settings)
    inventory.raise_errors()
    return [warning for recording in inventory.recordings.values() for warning in format_warnings(recording)]


def format_warnings(recording: Recording) -> Iterator[str]:
    """What is likely wrong. Reading the file has already refused what is certainly wrong."""
    clip = recording.clip
    levels = np.abs(clip.samples_at(clip.rate_hz))
    if levels.max() < AUDIBLE_PEAK:
        yield f"{recording.path}: The audio is silent, or nearly."
    elif recording.raw and (mismatch := _likely_mismatch(clip)):
        yield f"{recording.path}: {mismatch}"
    elif (share := np.mean(levels >= CLIPPING_LEVEL)) > MAX_CLIPPED_SHARE:
        yield f"{recording.path}: The audio is clipping: {share:.1%} of its samples are at full scale."


def transcript_warnings(recordings: Iterable[Recording], engine: Engine) -> Iterator[str]:
    listener = Listener(partial(asyncio.to_thread, engine.transcribe), engine.capabilities)
    for recording in recordings:
        clip = recording.clip
        if clip.is_speech and not agree(clip.text, heard := asyncio.run(listener.hear(clip))):
            yield f"{recording.path}: The transcript is {clip.text!r}, but the audio sounds like {heard!r}."


def agree(transcript: str, heard: str) -> bool:
    """A recognizer may miss a few letters, but one wrong digit is another amount."""
    ours, theirs = _comparable(transcript), _comparable(heard)
    similarity = SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
    same_digits = re.findall(r"\d", ours) == re.findall(r"\d", theirs)
    return same_digits and similarity >= MIN_SIMILARITY[language_of(transcript)]


def _comparable(text: str) -> str:
    words = spoken_words(text)
    if language_of(text) == "en":
        return alpha2digit(" ".join(words), "en", threshold=0).replace(" ", "")
    with warnings.catch_warnings(action="ignore"):  # About numerals that it leaves as they are.
        return transform("".join(words))


def _likely_mismatch(clip: Clip) -> str | None:
    watch = FormatWatch(RAW)
    blocks = (clip.pcm[start : start + BLOCK_BYTES] for start in range(0, len(clip.pcm), BLOCK_BYTES))
    error = next(filter(None, map(watch.push, blocks)), None) or watch.finish()
    return error and error.message
