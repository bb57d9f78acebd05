"""A streaming engine of your own. This one hears the keys of a telephone instead of words.

Name it as the engine `custom_engine:KeypadEngine`, with this folder on PYTHONPATH.
"""

import numpy as np

from auricle.speech.engines import Audio, Capabilities, EngineOptions, Request, Transcript
from auricle.speech.engines.streaming import StreamingEngine

RATE_HZ = 8000
BLOCK_SAMPLES = 200
ROWS_HZ = (697, 770, 852, 941)
COLUMNS_HZ = (1209, 1336, 1477)
KEYS = ("123", "456", "789", "*0#")
_TONES = np.exp(2j * np.pi * np.outer(ROWS_HZ + COLUMNS_HZ, np.arange(BLOCK_SAMPLES)) / RATE_HZ)


class KeypadEngine(StreamingEngine):
    capabilities = Capabilities(sample_rate_hz=RATE_HZ)  # Audio is resampled to the rate declared here.

    def __init__(self, options: EngineOptions) -> None:
        super().__init__()

    def open(self, request: Request) -> KeypadStream:
        return KeypadStream()


class KeypadStream:
    def __init__(self) -> None:
        self._pending = np.zeros(0, np.float32)
        self._held = ""
        self._text = ""

    def feed(self, audio: Audio) -> Transcript:
        self._pending = np.concatenate([self._pending, audio])
        while len(self._pending) >= BLOCK_SAMPLES:
            block, self._pending = np.split(self._pending, [BLOCK_SAMPLES])
            key = pressed_key(block)
            if key != self._held:
                self._text += key
            self._held = key
        return Transcript(self._text)

    def finish(self) -> Transcript:
        return Transcript(self._text)

    def close(self) -> None:
        """A vendor's stream would close its connection here."""


def pressed_key(block: np.ndarray) -> str:
    """The key whose two tones share most of the block's energy, if there is one."""
    energies = 2 * np.abs(_TONES @ block) ** 2 / BLOCK_SAMPLES
    rows, columns = np.split(energies, [len(ROWS_HZ)])
    return (
        KEYS[rows.argmax()][columns.argmax()] if min(rows.max(), columns.max()) > 0.3 * block @ block else ""
    )
