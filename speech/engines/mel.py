"""Mel filter banks, as Whisper and Parakeet both have them."""

from pathlib import Path

import numpy as np

from .model import RATE_HZ

_FILE = "mel_filters.npy"


def mel_filters(bins: int, fft_samples: int) -> np.ndarray:
    from faster_whisper.feature_extractor import FeatureExtractor

    return FeatureExtractor.get_mel_filters(RATE_HZ, fft_samples, bins).astype(np.float32)


def save_filters(folder: Path, bins: int, fft_samples: int) -> None:
    """Beside a converted model, which then loads without importing faster-whisper."""
    np.save(folder / _FILE, mel_filters(bins, fft_samples))


def load_filters(folder: Path) -> np.ndarray:
    return np.load(folder / _FILE)


class MelBank:
    """The filters are almost all zeros, so only the rest is summed.

    A matrix product would go through BLAS, whose threads then spin on the other cores.
    """

    def __init__(self, filters: np.ndarray) -> None:
        self.bins = len(filters)
        mels, self._frequencies = np.nonzero(filters)
        self._weights = filters[mels, self._frequencies]
        self._starts = np.searchsorted(mels, np.arange(self.bins))

    def __call__(self, spectrum: np.ndarray) -> np.ndarray:
        """The power in each bin, for each row of a complex spectrum."""
        power = np.real(spectrum) ** 2 + np.imag(spectrum) ** 2
        return np.add.reduceat(power[:, self._frequencies] * self._weights, self._starts, 1)
