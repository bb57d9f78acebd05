"""The one place where audio changes its channels, rate and level."""

import time
from collections import Counter

import numpy as np
import soxr

from ..engines import Audio

CLIPPING_LEVEL = 0.98  # G.711 cannot go higher.
SILENCE_DBFS = -60
FLOOR_DBFS = -100
LEVEL_WINDOW_MS = 32
PHASE_MEMORY_S = 1.0
TARGET_PEAK = 0.5
MAX_GAIN = 300


class Normalizer:
    """Turns one track's decoded samples into mono at `rate_hz`, and measures them on the way."""

    def __init__(self, source_rate_hz: int, rate_hz: int, channel: int | None = None) -> None:
        self.resample_ms = 0.0
        self.levels: Counter[int] = Counter()
        self._rate_hz = rate_hz
        self._channel = channel
        self._samples = self._clipped = 0
        self._unmetered = np.zeros(0, np.float32)
        self._covariance = np.zeros((2, 2))
        self._mix = np.array([0.5, 0.5], np.float32)
        self.set_source_rate(source_rate_hz)

    def set_source_rate(self, rate_hz: int) -> None:
        self._source_rate_hz = rate_hz
        # The variable-rate engine holds back half as much audio as the usual one, and that is latency.
        needed = rate_hz != self._rate_hz
        self._resampler = soxr.ResampleStream(rate_hz, self._rate_hz, 1, vr=True) if needed else None

    @property
    def clipping_ratio(self) -> float:
        return self._clipped / max(self._samples, 1)

    @property
    def silence_ratio(self) -> float:
        silent = sum(count for level, count in self.levels.items() if level < SILENCE_DBFS)
        return silent / max(self.levels.total(), 1)

    def push(self, samples: Audio) -> Audio:
        if self._channel is not None:
            samples = samples[:, self._channel, None]
        self._samples += samples.size
        self._clipped += int(np.count_nonzero(np.abs(samples) >= CLIPPING_LEVEL))
        mono = self._downmix(samples) if samples.shape[1] == 2 else samples[:, 0]
        self._meter(mono)
        return self._resample(mono)

    def flush(self) -> Audio:
        """The samples that the resampler holds back, for when no more are about to come."""
        tail = self._resample(np.zeros(0, np.float32), last=True)
        if self._resampler:
            self._resampler.clear()
        return tail

    def _downmix(self, stereo: Audio) -> Audio:
        """Channels in opposite phase would cancel, so then their difference is taken."""
        self._covariance *= np.exp(-len(stereo) / self._source_rate_hz / PHASE_MEMORY_S)
        self._covariance += stereo.T @ stereo
        shared, total = 2 * self._covariance[0, 1], np.trace(self._covariance)
        if abs(shared) > total / 2:  # Unrelated channels keep the sign they have.
            self._mix[1] = np.copysign(0.5, shared)
        return stereo @ self._mix

    def _meter(self, mono: Audio) -> None:
        audio = np.concatenate([self._unmetered, mono])
        size = self._source_rate_hz * LEVEL_WINDOW_MS // 1000
        whole = len(audio) - len(audio) % size
        windows, self._unmetered = audio[:whole].reshape(-1, size), audio[whole:]
        self.levels.update(level // 10 * 10 for level in levels_dbfs(windows))

    def _resample(self, mono: Audio, *, last: bool = False) -> Audio:
        if self._resampler is None:
            return mono
        started = time.perf_counter()
        mono = self._resampler.resample_chunk(np.ascontiguousarray(mono), last=last)
        self.resample_ms += 1000 * (time.perf_counter() - started)
        return mono


def levels_dbfs(windows: Audio) -> list[int]:
    """The RMS level of each row."""
    power = np.maximum(np.einsum("ij,ij->i", windows, windows) / windows.shape[1], 10 ** (FLOOR_DBFS / 10))
    return np.rint(10 * np.log10(power)).astype(int).tolist()


def level(utterance: Audio) -> Audio:
    """Brings an utterance to the level that engines expect. One gain for all of it keeps its dynamics."""
    peak = float(np.abs(utterance).max(initial=0))
    return utterance * np.float32(TARGET_PEAK / max(peak, TARGET_PEAK / MAX_GAIN))
