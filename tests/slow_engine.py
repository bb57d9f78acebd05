"""whisper-base on a pretended accelerator, so that a few callers fill a replica without filling the CPU."""

import time

from auricle.speech.engines.loader import load_engine
from tests.recordings import MODEL

REQUEST_S = 0.35
"""However fast the host. Three callers ask three or four times a second, which is two replicas' work."""


class SlowEngine:
    def __init__(self, options):
        self._engine = load_engine(model=MODEL, device="cpu", cache_dir=options.cache_dir)
        self.capabilities = self._engine.capabilities

    def transcribe(self, request):
        due = time.monotonic() + REQUEST_S
        transcript = self._engine.transcribe(request)
        time.sleep(max(due - time.monotonic(), 0))
        return transcript
