"""Turns that have pauses inside them: as they were spoken, with a hesitation put in, and dictated numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import rjieba

from auricle.speech.audio.normalizer import level
from auricle.speech.engines import Engine, Request
from auricle.speech.text.spelling import letters

from .corpus import RATE, Clip, read_clips
from .scenes import speech_span

SENTENCE_SETS = ("librispeech", "accented_en", "telephone", "mandarin")
HESITATION_S = (0.4, 1.2)
LEAD_S, TAIL_S = 0.5, 9
FADE_SAMPLES = RATE // 50
STEP_SAMPLES = RATE // 100
MISPLACED_STEPS = 6  # How far Whisper's word times may be off.


@dataclass(frozen=True, eq=False)
class Spoken:
    """One turn, followed by enough quiet for the longest wait."""

    audio: np.ndarray
    text: str
    language: str | None
    end_ms: int


class Speaker:
    def __init__(self, corpus: Path, offset: int = 1, every: int = 2) -> None:
        """The waits were tuned on the clips at offset 0."""
        self._corpus, self._pick = corpus, slice(offset, None, every)
        self._random = np.random.default_rng(offset)

    def natural(self, sets: tuple[str, ...] = SENTENCE_SETS) -> Iterator[Spoken]:
        for clip in self._clips(sets):
            yield self._joined(clip, [clip.audio()], [])

    def hesitant(self, engine: Engine) -> Iterator[Spoken]:
        """Each sentence with one pause between two words, both drawn at random."""
        for clip in self._clips(SENTENCE_SETS):
            audio = clip.audio()
            if boundaries := word_boundaries(clip, audio, engine):
                cut = _quietest_near(audio, self._random.choice(boundaries))
                yield self._joined(clip, [audio[:cut], audio[cut:]], [self._random.uniform(*HESITATION_S)])

    def dictated(self, count: int = 20) -> Iterator[Spoken]:
        """One speaker's ten digits in groups of 3, 3 and 4, with a hesitation after each group."""
        clips = self._clips(("digits",))
        for first in self._random.choice(len(clips), count):
            own = [clip for clip in clips if clip.labels["speaker"] == clips[first].labels["speaker"]]
            digits = [own[index] for index in self._random.choice(len(own), 10)]
            gaps = [self._random.uniform(*HESITATION_S) if at in (2, 5) else 0.05 for at in range(9)]
            number = Clip("", Path(), " ".join(clip.text for clip in digits), "en", {})
            yield self._joined(number, [level(clip.audio()) for clip in digits], gaps)

    def _clips(self, sets: tuple[str, ...]) -> list[Clip]:
        return [clip for name in sets for clip in read_clips(self._corpus / name)[self._pick]]

    def _joined(self, clip: Clip, parts: list[np.ndarray], gaps_s: list[float]) -> Spoken:
        """The parts fade in and out over a faint hiss, so that no click or digital silence marks a pause."""
        pieces = [np.zeros(int(LEAD_S * RATE))]
        for part, gap_s in zip(parts, [*gaps_s, TAIL_S], strict=True):
            to_edge = np.minimum(np.arange(len(part)), np.arange(len(part))[::-1])
            pieces += [part * np.minimum(to_edge / FADE_SAMPLES, 1), np.zeros(int(gap_s * RATE))]
        audio, speech = np.concatenate(pieces), np.concatenate(parts)
        end = len(audio) - len(pieces[-1]) - len(speech) + speech_span(speech)[1]
        audio += self._random.normal(0, speech.std() / 200, len(audio))
        return Spoken(audio.clip(-1, 1).astype(np.float32), clip.text, clip.language, end * 1000 // RATE)


def word_boundaries(clip: Clip, audio: np.ndarray, engine: Engine) -> list[int]:
    """The samples at which one word of the label gives way to the next, unless a sentence ends there."""
    text = clip.text.capitalize()
    request = Request(level(audio), languages=(clip.language or "en",), known_text=text)
    timed = engine.transcribe(request).words or ()
    words = rjieba.cut(text) if clip.language == "zh" else text.split()
    word_ends = set(accumulate(len(letters(word)) for word in words))
    ends = accumulate(len(letters(word.text)) for word in timed)
    return [
        (word.end_ms + following.start_ms) * RATE // 2000
        for word, following, end in zip(timed, timed[1:], ends, strict=False)
        if end in word_ends and word.text[-1] not in ".?!"
    ]


def _quietest_near(audio: np.ndarray, sample: int) -> int:
    places = sample + STEP_SAMPLES * np.arange(-MISPLACED_STEPS, MISPLACED_STEPS + 1)
    places = places.clip(STEP_SAMPLES, len(audio) - STEP_SAMPLES)
    return int(min(places, key=lambda at: audio[at - STEP_SAMPLES : at + STEP_SAMPLES].std()))
