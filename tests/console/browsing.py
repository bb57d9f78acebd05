"""What the browser tests share."""

import asyncio
import re
from contextlib import asynccontextmanager

from tests.encoding import encode_file
from tests.recordings import CLIPS, RATE, scene

MICROPHONE_RATE = 48_000
INSECURE_HOST = "insecure.test"


def wav(*parts, rate=RATE):
    return encode_file(scene(*parts, rate=rate), rate, "wav", "pcm_s16le")


def words(*texts):
    return re.findall(r"\w+", " ".join(texts).lower().replace("7", "seven"))


def script(*clips):
    return words(*(CLIPS[clip].text for clip in clips))


@asynccontextmanager
async def outage(relay):
    """All traffic vanishes for the while, and neither side is told."""
    swallowing = asyncio.create_task(relay.cut(swallow_s=float("inf")))
    try:
        yield
    finally:
        swallowing.cancel()
        await relay.cut()
