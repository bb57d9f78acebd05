"""What each caller says, and when."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from auricle.speech.clips.clip import to_pcm

from ..corpus import RATE, Clip, read_clips
from ..scenes import speech_span

FRAME_S = 0.02
PAUSE_S = 2
MAX_CLIP_S = 15  # A caller's turn, not a lecture.
_FRAMED: dict[tuple[str, int], tuple[list[bytes], float]] = {}


@dataclass(frozen=True)
class Utterance:
    """Its times are those of the speech, in seconds since the call's audio began."""

    clip: Clip
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Script:
    utterances: list[Utterance]
    frames: list[bytes]


def choose_clips(folder: Path, count: int) -> list[Clip]:
    clips = [clip for clip in read_clips(folder) if clip.labels["duration_s"] <= MAX_CLIP_S]
    return Random(0).sample(clips, min(count, len(clips)))


def shuffled(clips: Sequence[Clip], seed: int) -> Iterator[Clip]:
    random = Random(seed)
    while True:
        yield from random.sample(clips, len(clips))


def write_script(clips: Iterable[Clip], rate: int, seconds: float = float("inf")) -> Script:
    """The clips in turn until `seconds` are filled, with PAUSE_S between one's speech and the next's."""
    script = Script([], [])
    for clip in clips:
        if (now_s := len(script.frames) * FRAME_S) >= seconds:
            break
        if (clip.id, rate) not in _FRAMED:
            _FRAMED[clip.id, rate] = _framed(clip, rate)
        frames, speech_s = _FRAMED[clip.id, rate]
        script.utterances.append(Utterance(clip, now_s + PAUSE_S / 2, now_s + PAUSE_S / 2 + speech_s))
        script.frames.extend(frames)
    return script


def _framed(clip: Clip, rate: int) -> tuple[list[bytes], float]:
    """The speech with half a pause on each side, which keeps what it can of the clip's own quiet."""
    first, last = (sample * rate // RATE for sample in speech_span(clip.audio()))
    margin, size = PAUSE_S * rate // 2, 2 * round(FRAME_S * rate)
    pcm = to_pcm(np.pad(clip.audio(rate), margin)[first : last + 2 * margin])
    return [pcm[at : at + size] for at in range(0, len(pcm) - size + 1, size)], (last - first) / rate
