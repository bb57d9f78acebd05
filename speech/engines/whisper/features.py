"""Whisper's log-mel features."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..interface import Audio
from ..mel import MelBank
from ..model import POSITION_SAMPLES

FFT_SAMPLES = 400
FRAME_SAMPLES = 160
WINDOW_POSITIONS = 1500
WINDOW_SAMPLES = WINDOW_POSITIONS * POSITION_SAMPLES

_HANN = np.hanning(FFT_SAMPLES + 1)[:-1].astype(np.float32)


def positions_of(audio: Audio) -> int:
    return -(-len(audio) // POSITION_SAMPLES)


class LogMel:
    def __init__(self, filters: np.ndarray) -> None:
        self._bank = MelBank(filters)

    def __call__(self, audio: Audio, positions: int) -> np.ndarray:
        """[1, bins, frames] of `audio` followed by silence, for an encoder input of `positions`."""
        frames = 2 * min(positions, positions_of(audio) + 1)
        padded = np.pad(np.pad(audio, (0, 2 * FFT_SAMPLES)), (FFT_SAMPLES // 2, 0), "reflect")
        spectrum = np.fft.rfft(sliding_window_view(padded, FFT_SAMPLES)[::FRAME_SAMPLES][:frames] * _HANN)
        mel = np.zeros((self._bank.bins, 2 * positions), np.float32)
        mel[:, :frames] = self._bank(spectrum).T
        floor = max(mel.max() * 1e-8, 1e-10)
        return (np.log10(np.maximum(mel, floor)) / 4 + 1)[None]
