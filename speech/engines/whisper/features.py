"""Whisper's log-mel features.

faster-whisper's extractor multiplies matrices through BLAS, whose threads then spin on the other cores.
Its filters are almost all zeros, so summing only the rest is faster and stays on one thread.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..interface import Audio

RATE_HZ = 16_000
FFT_SAMPLES = 400
FRAME_SAMPLES = 160
POSITION_MS = 20
POSITION_SAMPLES = 2 * FRAME_SAMPLES
WINDOW_POSITIONS = 1500
WINDOW_SAMPLES = WINDOW_POSITIONS * POSITION_SAMPLES

_HANN = np.hanning(FFT_SAMPLES + 1)[:-1].astype(np.float32)


def mel_filters(bins: int) -> np.ndarray:
    from faster_whisper.feature_extractor import FeatureExtractor

    return FeatureExtractor(feature_size=bins).mel_filters


def positions_of(audio: Audio) -> int:
    return -(-len(audio) // POSITION_SAMPLES)


class LogMel:
    def __init__(self, filters: np.ndarray) -> None:
        mels, self._frequencies = np.nonzero(filters)
        self._weights = filters[mels, self._frequencies]
        self._starts = np.searchsorted(mels, np.arange(len(filters)))

    def __call__(self, audio: Audio, positions: int) -> np.ndarray:
        """[1, bins, frames] of `audio` followed by silence, for an encoder input of `positions`."""
        frames = 2 * min(positions, positions_of(audio) + 1)
        padded = np.pad(np.pad(audio, (0, 2 * FFT_SAMPLES)), (FFT_SAMPLES // 2, 0), "reflect")
        spectrum = np.fft.rfft(sliding_window_view(padded, FFT_SAMPLES)[::FRAME_SAMPLES][:frames] * _HANN)
        power = spectrum.real**2 + spectrum.imag**2
        mel = np.zeros((len(self._starts), 2 * positions), np.float32)
        mel[:, :frames] = np.add.reduceat(power[:, self._frequencies] * self._weights, self._starts, 1).T
        floor = max(mel.max() * 1e-8, 1e-10)
        return (np.log10(np.maximum(mel, floor)) / 4 + 1)[None]
