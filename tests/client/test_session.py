import asyncio
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from auricle.client import AuricleError, connect, events
from auricle.cluster.environment import free_port
from benchmarks.corpus import units
from benchmarks.server import Relay
from tests.calls import KEY, call, pcm
from tests.driver import PCM, heard, said
from tests.encoding import encode_file
from tests.recordings import spoken


async def test_a_connection_cut_at_random_moments_loses_no_word_and_doubles_no_final(server):
    script, random = ["story", "weather", "yes", "delivery"], Random(0)
    async with Relay(server.port) as relay:
        caller = asyncio.create_task(call(relay.url, *(p for name in script for p in (name, 1)), speed=1.5))
        while not (await asyncio.wait([caller], timeout=random.uniform(0.3, 1.5)))[0]:
            await relay.cut(swallow_s=random.uniform(0, 0.3))
    received = caller.result()
    assert heard(received) == said(*script)
    assert [event.cursor for event in received] == list(range(1, len(received) + 1))
    assert received[-1].epoch >= 4


async def test_commits_made_while_the_connection_is_down_keep_their_place(server):
    async with (
        Relay(server.port) as relay,
        connect(relay.url, PCM, api_key=KEY, vad={"mode": "manual"}) as session,
    ):
        outage = asyncio.create_task(relay.cut(swallow_s=0.3))
        for name in ("weather", "delivery"):
            await session.send(pcm(name))
            await session.commit()
        await session.close()
        await outage
        assert heard([event async for event in session]) == said("weather", "delivery")


async def test_a_fatal_error_is_raised_with_its_cause(server):
    async with connect(server.url, PCM, api_key=KEY) as session:
        await session.send(encode_file(spoken("yes"), 16_000, "wav", "pcm_s16le"))
        with pytest.raises(AuricleError, match="WAV header"):
            async for event in session:
                assert isinstance(event, events.Error | events.Closed)


async def test_refusals_name_their_cause(server):
    cases = [
        (server.url, {"api_key": "wrong"}, "unauthorized"),
        (server.url, {"api_key": KEY, "transcription": {"languages": ["klingon"]}}, "unsupported"),
        (f"http://127.0.0.1:{free_port()}", {}, "unreachable"),
        ("localhost:8000", {}, "bad_url"),
    ]
    for url, options, code in cases:
        with pytest.raises(AuricleError) as refusal:
            async with connect(url, PCM, **options):
                pass
        assert refusal.value.code == code


def test_the_client_imports_neither_ray_nor_a_model():
    check = "import sys, auricle.client; print({'ray', 'onnxruntime', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_the_example_prints_partials_and_the_final(server, tmp_path):
    (path := tmp_path / "call.wav").write_bytes(encode_file(spoken("weather"), 16_000, "wav", "pcm_s16le"))
    command = [sys.executable, Path(__file__).parents[2] / "examples/captions.py", path, server.url]
    *partials, final = subprocess.check_output(command, env=server.environment, text=True).splitlines()
    assert partials and [units(final)] == said("weather")
