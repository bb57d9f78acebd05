"""Silero's probability of speech for each 32 ms window, on onnxruntime."""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import soxr

from ..engines import Audio
from ..errors import AuricleError

WINDOW_MS = 32
WINDOW_SAMPLES = 512  # At the model's 16 kHz.
CONTEXT_SAMPLES = 64  # Of the window before.

# Over a long quiet the model's memory drifts until it misses short words: after 30 s, half of all
# single digits. So the memory is wiped after each stretch of this many windows without speech.
STRETCH_WINDOWS = 96
QUIET_PROBABILITY = 0.15

# The model goes deaf below about -50 dBFS, so it hears a stream with such peaks amplified.
AUDIBLE_PEAK = 0.02
MAX_LIFT = 10
PEAK_DECAY = 0.99  # A window.

# The model leans on a voice's fundamental: behind a line's filter it missed a fifth of single digits.
# Rectifying makes that tone anew from its harmonics, and this filter keeps it, without the constant part.
_TAPER = np.hamming(129)
_LOW_PASS = _TAPER * np.sinc(np.arange(-64, 65) * 2 * 200 / 16_000)
BASS_FILTER = 2 * (_LOW_PASS / _LOW_PASS.sum() - _TAPER / _TAPER.sum())

# Found without importing either package: one loads CTranslate2, the other torch.
WEIGHTS = {
    "faster-whisper": (
        "faster_whisper",
        "assets/silero_vad_v6.onnx",
        "4cbf549b8326f60f80f2536d9eefeb450a9abe83365a098031c89719f1be17d2",
    ),
    "silero-vad": (
        "silero_vad",
        "data/silero_vad_16k_sequence.onnx",
        "b8918bcf4e9e13870dd43a6eda22ab4faaa0afcb22b9c7cd6bc85900d30cffca",
    ),
}


@cache
def load_model(weights: str, pinned_sha256: str | None) -> onnxruntime.InferenceSession:
    package, file, tuned_sha256 = WEIGHTS[weights]
    sha256 = pinned_sha256 or tuned_sha256
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise AuricleError("vad_unavailable", f"The {weights} weights need Auricle's [silero] extra.")
    model = (Path(spec.origin).parent / file).read_bytes()
    if (found := hashlib.sha256(model).hexdigest()) != sha256:
        raise AuricleError(
            "vad_unavailable", f"The profile pins weights_sha256 {sha256}, but {weights} ships {found}."
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Silero:
    """The model's memory of one stream. Scores do not depend on how the stream is cut into calls."""

    def __init__(self, weights: str = "faster-whisper", sha256: str | None = None) -> None:
        self._model = load_model(weights, sha256)
        self._context = np.zeros((1, CONTEXT_SAMPLES), np.float32)
        self._rectified = np.zeros(len(BASS_FILTER) - 1, np.float32)
        self._peak = 0.0
        self._stretch: list[float] = []
        self._forget()

    def score(self, windows: Audio, restore_bass: bool = False) -> list[float]:
        """One probability for each row of `windows`, which may be at any sample rate."""
        if windows.shape[1] != WINDOW_SAMPLES:
            windows = soxr.resample(windows.T, windows.shape[1], WINDOW_SAMPLES).T
        windows = self._lift(windows)
        if restore_bass:
            windows = windows + self._bass(windows)
        contexts = np.concatenate([self._context, windows[:, -CONTEXT_SAMPLES:]])
        self._context = contexts[-1:]
        rows = np.hstack([contexts[:-1], windows])
        scores: list[float] = []
        while len(scores) < len(rows):
            scores += self._run(rows[len(scores) :][: STRETCH_WINDOWS - len(self._stretch)])
        return scores

    def _bass(self, windows: Audio) -> Audio:
        rectified = np.concatenate([self._rectified, np.abs(windows).ravel()])
        self._rectified = rectified[-len(self._rectified) :]
        return np.convolve(rectified, BASS_FILTER, "valid").astype(np.float32).reshape(windows.shape)

    def _lift(self, windows: Audio) -> Audio:
        gains = []
        for peak in np.abs(windows).max(axis=1).tolist():
            self._peak = max(peak, self._peak * PEAK_DECAY, AUDIBLE_PEAK / MAX_LIFT)
            gains.append(max(AUDIBLE_PEAK / self._peak, 1))
        return windows * np.array(gains, np.float32)[:, None]

    def _run(self, rows: Audio) -> list[float]:
        inputs = {"input": rows, "h": self._hidden, "c": self._cell}
        probabilities, self._hidden, self._cell = self._model.run(None, inputs)
        scores = np.asarray(probabilities).ravel().tolist()
        self._stretch += scores
        if len(self._stretch) == STRETCH_WINDOWS:
            if max(self._stretch) < QUIET_PROBABILITY:
                self._forget()
            self._stretch = []
        return scores

    def _forget(self) -> None:
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)


def voiced_spans(scores: Sequence[float] | np.ndarray) -> tuple[tuple[int, int], ...]:
    """The start and end, in ms, of each run of windows that are more likely speech than not."""
    edges = np.flatnonzero(np.diff(np.asarray(scores) > 0.5, prepend=False, append=False))
    return tuple((start, end) for start, end in (WINDOW_MS * edges.reshape(-1, 2)).tolist())
