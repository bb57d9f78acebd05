"""Engines that answer from a script, to force what real models do only now and then."""

import numpy as np

from auricle.speech.engines import Capabilities, Request, Transcript, Word
from auricle.speech.engines.streams import Stream
from auricle.speech.text.words import split_words

WORD_MS = 300


def words(text, confidence=0.99, start_ms=0, language="en", **fields):
    """A transcript whose words follow each other from `start_ms` on."""
    timed = (
        Word(word.strip(), start_ms + at * WORD_MS, start_ms + (at + 1) * WORD_MS, confidence)
        for at, word in enumerate(split_words(text))
    )
    return Transcript(text, language, confidence, tuple(timed), **fields)


def speech(ms, **fields):
    usual = {"languages": ("en", "zh"), "word_timestamps": True, "voice_probability": 0.9}
    return Request(np.ones(16 * ms, np.float32), speech=((0, ms),), **usual | fields)


class Scripted(Stream):
    workers = 1

    def __init__(self, *answers, languages=("en",)):
        self.capabilities = Capabilities(languages=frozenset(languages))
        self.answers, self.requests = list(answers), []

    def open(self):
        return self

    async def read(self, request):
        self.requests.append(request)
        return self.answers.pop(0)
