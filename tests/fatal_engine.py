"""An engine whose process dies of some requests, as it would of a fault in native code."""

import os
from pathlib import Path

from auricle.speech.engines import Capabilities, Transcript

FATAL_PROMPT = "Crash."


class FatalEngine:
    """Its model is a file, which gets a line for each death."""

    capabilities = Capabilities(prompts=True)

    def __init__(self, options):
        self._deaths = Path(options.model)

    def transcribe(self, request):
        if request.prompt == FATAL_PROMPT:
            with self._deaths.open("a") as file:
                print(os.getpid(), file=file)
            os._exit(1)
        return Transcript("Hello.")
