"""kill -9 on one machine, in mid-utterance, under every protocol at once."""

import asyncio
from contextlib import AsyncExitStack
from itertools import islice

import httpx
import pytest

from auricle.speech.audio.codecs import encode_mulaw
from benchmarks import protocols
from benchmarks.corpus import units
from tests.calls import AUTHORIZED
from tests.driver import said
from tests.encoding import encode_raw
from tests.recordings import scene

SCRIPT = ("weather", 1.2, "delivery", 1.2)
AUDIO = encode_mulaw(encode_raw(scene(*SCRIPT, rate=8_000)))
IN_SECOND_UTTERANCE_S = len(scene("weather", 1.2)) / 16_000 + 0.9


@pytest.mark.parametrize(
    ("victim", "lines"),
    [
        ("Transcriber", protocols.PROTOCOLS),
        ("SessionActor", protocols.PROTOCOLS),
        ("Ingress", [protocols.native]),
        ("SessionDirectory", [protocols.native, protocols.realtime]),
    ],
)
@pytest.mark.timeout(120)
async def test_every_utterance_is_committed_once_whole_and_in_order(server, victim, lines):
    def commits(**query):
        return httpx.get(
            f"{server.url}/v1/commits",
            params=query | {"limit": 1_000},
            headers=AUTHORIZED,
        ).json()

    def logged():
        """By session, since one that an earlier test abandoned may end meanwhile."""
        by_session = {}
        for decision in commits(after=position)["decisions"]:
            by_session.setdefault(decision["session_id"], []).append(units(decision["text"]))
        return list(by_session.values())

    async def hear(line):
        return [units(await anext(line.finals)) for _ in range(2)]

    async def kill():
        await asyncio.sleep(IN_SECOND_UTTERANCE_S)
        assert [process.kill() for process in server.processes(victim)]

    position = commits()["position"]
    async with AsyncExitStack() as stack:
        opened = [await stack.enter_async_context(line(server)) for line in lines]
        playing = (protocols.play(line, AUDIO) for line in opened)
        results = await asyncio.gather(*map(hear, opened), *playing, kill())
        assert list(islice(results, len(lines))) == [said("weather", "delivery")] * len(lines)
        while logged().count(said("weather", "delivery")) < len(lines):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
