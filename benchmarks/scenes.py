"""Recordings placed in the conditions that each VAD profile is meant for."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from .corpus import RATE, Clip, read_clips

LEAD_S, TAIL_S = 1.5, 2.5
STEADY_NOISES = ("rain", "sea_waves", "helicopter", "train", "wind", "exercise_bike", "running_tap")


@dataclass(frozen=True)
class Scene:
    audio: np.ndarray
    text: str
    language: str | None
    speech_ms: tuple[int, int]


def speech_span(audio: np.ndarray) -> tuple[int, int]:
    """The first and last sample within 25 dB of the loudest 10 ms, and clear of the clip's own noise."""
    levels = audio[: len(audio) // 160 * 160].reshape(-1, 160).std(axis=1)
    threshold = min(max(levels.max() / 18, 4 * np.percentile(levels, 5)), levels.max() / 4)
    loud = np.flatnonzero(np.convolve(levels > threshold, np.ones(3), "same") >= 3)  # A click is shorter.
    return int(loud[0] - 1) * 160, int(loud[-1] + 2) * 160


class Stage:
    def __init__(self, corpus: Path, every: int = 1, offset: int = 0) -> None:
        """Takes each `every`th clip from `offset`, so that tuning and measuring can use different ones."""
        self._corpus, self._pick = corpus, slice(offset, None, every)
        self._random = np.random.default_rng(offset)
        noises = [clip for clip in read_clips(corpus / "noise") if not clip.labels.get("may_contain_voices")]
        self.noises = [clip.audio() for clip in noises]
        self._steady = [clip.audio() for clip in noises if clip.labels["label"] in STEADY_NOISES]
        self._rooms = [clip.audio() for clip in read_clips(corpus / "rir")]

    def near_field(self) -> Iterator[Scene]:
        for clip in self._clips("librispeech", "accented_en", "commands", "mandarin"):
            yield self._place(clip.audio(), clip, snr_db=40)

    def telephone(self) -> Iterator[Scene]:
        for clip in self._clips("telephone", "digits", "accented_en"):
            yield self._place(soxr.resample(clip.audio(8_000), 8_000, RATE), clip, snr_db=25)

    def far_field(self) -> Iterator[Scene]:
        for clip in self._clips("librispeech", "commands", "telephone"):
            yield self._place(0.1 * clip.audio(), clip, snr_db=12, room=self._choose(self._rooms))

    def vehicle(self) -> Iterator[Scene]:
        for clip in self._clips("librispeech", "commands", "telephone"):
            yield self._place(clip.audio(), clip, snr_db=3)

    def dictation(self) -> Iterator[Scene]:
        """Six digits with pauses of 0.3 to 1.6 s between them."""
        digits = self._clips("digits")
        for start in range(0, len(digits) // 6):
            group = digits[start :: len(digits) // 6][:6]
            parts = []
            for clip in group:
                audio = clip.audio()
                parts += [
                    0.3 * audio / np.abs(audio).max(),
                    np.zeros(int(self._random.uniform(0.3, 1.6) * RATE)),
                ]
            text = " ".join(clip.text for clip in group)
            yield self._place(np.concatenate(parts[:-1]), Clip("", Path(), text, "en", {}), snr_db=30)

    def _clips(self, *sets: str) -> list[Clip]:
        return [clip for name in sets for clip in read_clips(self._corpus / name)[self._pick]]

    def _choose(self, options: list[np.ndarray]) -> np.ndarray:
        return options[self._random.integers(len(options))]

    def _place(self, speech: np.ndarray, clip: Clip, snr_db: float, room: np.ndarray | None = None) -> Scene:
        first, last = (int(LEAD_S * RATE) + sample for sample in speech_span(speech))
        audio = np.pad(speech, (int(LEAD_S * RATE), int(TAIL_S * RATE)))
        if room is not None:
            room = room[np.abs(room).argmax() :] / np.linalg.norm(room)
            size = len(audio) + len(room)
            audio = np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(room, size), size)[: len(audio)]
        noise = np.resize(self._choose(self._steady), len(audio))
        audio = audio + noise * audio[first:last].std() / noise.std() / 10 ** (snr_db / 20)
        audio = (audio / max(np.abs(audio).max(), 1)).astype(np.float32)
        return Scene(audio, clip.text, clip.language, (first * 1000 // RATE, last * 1000 // RATE))
