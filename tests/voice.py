"""The test server's agent. It answers with the story, except that "seven" makes it read out its history.

It asks about a hold for the test policy's term, and "yes" confirms that hold before the story is told.
"""

import asyncio
import json
import os

from auricle.client import CommitLog
from auricle.speech.clips import Clip
from auricle.speech.engines import Word
from benchmarks.corpus import RATE, units
from tests.recordings import CLIPS, spoken

STORY = CLIPS["story"].text
WORD_MS = len(spoken("story")) // 16 // len(STORY.split())
HOLDS = {}  # By session.


async def reply(conversation, clips):
    decision = conversation.decision
    if decision and units(decision.text) == "yes" and (key := HOLDS.pop(decision.session_id, None)):
        await CommitLog(f"http://127.0.0.1:{os.environ['AURICLE_PORT']}").confirm(key)
        await asyncio.sleep(0.5)  # The commit comes back to the session meanwhile.
    if decision and decision.verdict == "confirm" and "worth" in decision.text:
        HOLDS[decision.session_id] = decision.idempotency_key
        yield Clip.from_samples("Really?", spoken("no"), RATE)
    elif decision and decision.reasons and decision.verdict == "commit":
        yield Clip.from_samples("Done.", spoken("weather"), RATE)
    elif units(conversation.text) == "7":
        yield Clip.from_samples(json.dumps(conversation.messages), spoken("yes"), RATE)
    else:
        words = tuple(Word(word, n * WORD_MS, (n + 1) * WORD_MS) for n, word in enumerate(STORY.split()))
        yield Clip.from_samples(STORY, spoken("story"), RATE, words)
