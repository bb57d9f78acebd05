"""whisper-base on a pretended accelerator, so that a few callers fill a replica without filling the CPU."""

import time

from auricle.speech.engines.loader import load_engine
from tests.recordings import MODEL


class SlowEngine:
    def __init__(self, options):
        self._engine = load_engine(model=MODEL, device="cpu", cache_dir=options.cache_dir)
        self.capabilities = self._engine.capabilities

    def transcribe(self, request):
        time.sleep(0.15)
        return self._engine.transcribe(request)
