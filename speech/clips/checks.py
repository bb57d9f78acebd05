"""Faults that play without an error, and sound wrong or mislead the agent."""

import asyncio
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

import numpy as np
from cn2an import transform
from text_to_num import alpha2digit

from ..audio.mismatch import AUDIBLE_PEAK, FormatWatch
from ..audio.normalizer import CLIPPING_LEVEL
from ..engines import Engine
from ..settings import Settings
from ..text.spelling import HAN
from .clip import Clip
from .listener import Listener
from .loader import Inventory, Recording
from .recordings import RAW
from .source import find_source
from .wording import language_of, spoken_words

MAX_CLIPPED_SHARE = 0.002
MIN_SIMILARITY = {"en": 0.75, "zh": 0.5}  # A recognizer often writes a Chinese syllable's other character.
BLOCK_BYTES = 3_200  # 100 ms.
# At half or two thirds of its rate, speech is still speech to a VAD. Its pace and its clarity tell.
SYLLABLES_PER_S = (2.4, 7.0)
MIN_JUDGED_MS = 1_000
TTS_RATE_HZ = 24_000  # What most speech models write, or near it.
CLEARER_BY = 0.1
_SYLLABLE = re.compile(rf"[{HAN}]|(?!(?<=[a-z]{{2}}[^l ])e\b)[aeiouy]+")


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
    elif recording.raw and (mismatch := _likely_mismatch(clip) or _unlikely_pace(clip)):
        yield f"{recording.path}: {mismatch}"
    elif (share := np.mean(levels >= CLIPPING_LEVEL)) > MAX_CLIPPED_SHARE:
        yield f"{recording.path}: The audio is clipping: {share:.1%} of its samples are at full scale."


def listening_warnings(recordings: Iterable[Recording], engine: Engine) -> Iterator[str]:
    """What only a recognizer notices."""
    listener = Listener(partial(asyncio.to_thread, engine.transcribe), engine.capabilities)
    for recording in recordings:
        clip = recording.clip
        if clip.text and not clip.is_speech:
            continue
        heard = asyncio.run(listener.hear(clip))
        if clip.text and not agree(clip.text, heard.text):
            yield f"{recording.path}: The text is {clip.text!r}, but the audio sounds like {heard.text!r}."
        if recording.raw and heard.confidence and clip.duration_ms >= MIN_JUDGED_MS:
            faster = asyncio.run(listener.hear(replace(clip, rate_hz=TTS_RATE_HZ)))
            if (faster.confidence or 0) >= heard.confidence + CLEARER_BY:
                yield f"{recording.path}: It is clearer at {TTS_RATE_HZ} Hz, so its rate is likely not 16000."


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
        numbered = transform("".join(words))
    return re.sub(r"(?<![\d.])1(?![\d.])", "一", numbered)  # Alone, it is mostly part of a word: 统一.


def _likely_mismatch(clip: Clip) -> str | None:
    watch = FormatWatch(RAW)
    blocks = (clip.pcm[start : start + BLOCK_BYTES] for start in range(0, len(clip.pcm), BLOCK_BYTES))
    error = next(filter(None, map(watch.push, blocks)), None) or watch.finish()
    return error and error.message


def _unlikely_pace(clip: Clip) -> str | None:
    syllables = len(_SYLLABLE.findall(" ".join(spoken_words(clip.text))))
    if not clip.is_speech or syllables < 6:  # A word or two can be said at any pace.
        return None
    samples, size = clip.samples_at(clip.rate_hz), clip.rate_hz // 10
    loudness = np.array([samples[start : start + size].std() for start in range(0, len(samples), size)])
    pace = 10 * syllables / np.count_nonzero(loudness >= loudness.max() / 20)
    slowest, fastest = SYLLABLES_PER_S
    if slowest <= pace <= fastest:
        return None
    return (
        f"As {RAW.describe()}, it says its text at {pace:.1f} syllables a second. "
        f"Its rate is likely {'lower' if pace > fastest else 'higher'}, or the text is not its own."
    )
