"""The test server's agent. It answers with the story, except that "seven" makes it read out its history."""

import json

from auricle.speech.clips import Clip
from auricle.speech.engines import Word
from benchmarks.corpus import RATE, units
from tests.recordings import CLIPS, spoken

STORY = CLIPS["story"].text
WORD_MS = len(spoken("story")) // 16 // len(STORY.split())


async def reply(conversation, clips):
    if units(conversation.text) == "7":
        yield Clip.from_samples(json.dumps(conversation.messages), spoken("yes"), RATE)
    else:
        words = tuple(Word(word, n * WORD_MS, (n + 1) * WORD_MS) for n, word in enumerate(STORY.split()))
        yield Clip.from_samples(STORY, spoken("story"), RATE, words)
