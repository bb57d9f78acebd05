import asyncio

import httpx

from benchmarks.corpus import units
from benchmarks.protocols import PROTOCOLS, play
from tests.driver import said
from tests.encoding import encode_file, encode_raw
from tests.recordings import scene

SCRIPT = ("weather", "delivery", "story")


async def test_one_recording_gives_the_same_words_through_every_interface(server):
    audio = scene(0.5, *(part for name in SCRIPT for part in (name, 1.5)), rate=8_000)

    async def hear(protocol):
        async with protocol(server) as line:
            await play(line, encode_raw(audio, "mulaw"), speed=4)
            return [units(await anext(line.finals)) for _ in SCRIPT]

    assert await asyncio.gather(*map(hear, PROTOCOLS)) == [said(*SCRIPT)] * len(PROTOCOLS)
    async with httpx.AsyncClient(headers=server.authorization, timeout=60) as http:
        files = {"file": encode_file(audio, 8_000, "wav", "pcm_mulaw")}
        upload = await http.post(f"{server.url}/v1/audio/transcriptions", files=files)
    assert units(upload.json()["text"]) == " ".join(said(*SCRIPT))
