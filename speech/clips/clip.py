"""Audio together with the text that it says."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import soxr

from ..engines import Audio, Word
from ..errors import AuricleError
from .speech import SAMPLE_BYTES, duration_ms

MAX_SECONDS = 300  # Of a clip, and of a whole reply.
_SOUND = re.compile(r"[\[【][^\]】]*[\]】]")


@dataclass(frozen=True)
class Clip:
    """Mono s16le at any rate. In a source's reply, one without text continues the one before."""

    text: str
    pcm: bytes = field(repr=False)
    rate_hz: int
    words: tuple[Word, ...] | None = None
    converted: dict[int, bytes] = field(default_factory=dict, repr=False, compare=False, kw_only=True)
    """The same audio at other rates, which the library prepares."""

    def __post_init__(self) -> None:
        if not 8_000 <= self.rate_hz <= 96_000:
            raise bad_clip(f"The rate is {self.rate_hz} Hz, not between 8000 and 96000.")
        if not self.pcm:
            raise bad_clip("The audio is empty.")
        if len(self.pcm) % SAMPLE_BYTES:
            raise bad_clip(f"The audio has an odd length, {len(self.pcm)} bytes, so it is not 16-bit PCM.")
        check_length(self.duration_ms)

    @classmethod
    def from_samples(
        cls, text: str, samples: Audio, rate_hz: int, words: tuple[Word, ...] | None = None
    ) -> Self:
        return cls(text, to_pcm(samples), rate_hz, words)

    @property
    def duration_ms(self) -> float:
        return duration_ms(len(self.pcm), self.rate_hz)

    @property
    def is_speech(self) -> bool:
        """A text in square brackets describes a sound, and is not said."""
        return bool(self.text) and not _SOUND.fullmatch(self.text)

    def pcm_at(self, rate_hz: int) -> bytes:
        if rate_hz == self.rate_hz:
            return self.pcm
        return self.converted.get(rate_hz) or to_pcm(self.samples_at(rate_hz))

    def samples_at(self, rate_hz: int) -> Audio:
        samples = np.multiply(np.frombuffer(self.pcm, "<i2"), 1 / 32768, dtype=np.float32)
        return samples if rate_hz == self.rate_hz else soxr.resample(samples, self.rate_hz, rate_hz)


def to_pcm(samples: Audio) -> bytes:
    return np.rint(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def check_length(length_ms: float) -> None:
    if length_ms > 1000 * MAX_SECONDS:
        raise bad_clip(f"The audio is longer than {MAX_SECONDS} s.")


def bad_clip(message: str) -> AuricleError:
    return AuricleError("bad_clip", message)
