"""Parakeet's log-mel features: a row for each 10 ms, with each bin normalized over the utterance."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..interface import Audio
from ..mel import MelBank
from .layout import FFT_SAMPLES

HOP_SAMPLES = 160
WINDOW_SAMPLES = 400
PREEMPHASIS = np.float32(0.97)
_HANN = np.hanning(WINDOW_SAMPLES).astype(np.float32)


def log_mel(audio: Audio, bank: MelBank) -> np.ndarray:
    audio = np.pad(audio, (0, max(2 * HOP_SAMPLES - len(audio), 0)))  # A deviation needs two rows.
    emphasized = np.pad(np.r_[audio[:1], audio[1:] - PREEMPHASIS * audio[:-1]], WINDOW_SAMPLES // 2)
    windows = sliding_window_view(emphasized, WINDOW_SAMPLES)[::HOP_SAMPLES][: len(audio) // HOP_SAMPLES]
    mel = np.log(bank(np.fft.rfft(windows * _HANN, FFT_SAMPLES)) + 2**-24)
    return (mel - mel.mean(axis=0)) / (mel.std(axis=0, ddof=1) + 1e-5)
