import asyncio
import sqlite3
import sys
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from random import Random

import httpx
import pytest

from auricle.client import AuricleError, CommitLog, connect, events
from auricle.speech.audio.codecs import encode_mulaw
from benchmarks import protocols
from benchmarks.corpus import units
from benchmarks.server import Relay
from tests.calls import AUTHORIZED, KEY, call, pcm
from tests.driver import PCM, said
from tests.encoding import encode_raw
from tests.recordings import scene


def page(server, path="", **query):
    return httpx.get(
        f"{server.url}/v1/commits{path}", params={"limit": 1_000} | query, headers=AUTHORIZED
    ).json()


async def first(session, kind):
    return await anext(event async for event in session if isinstance(event, kind))


async def test_a_commit_is_in_the_log_when_it_is_announced_and_a_waiting_reader_gets_it(server):
    reader = asyncio.create_task(anext(CommitLog(server.url, KEY).follow(page(server)["position"])))
    async with connect(server.url, PCM, api_key=KEY, call_id="order 17") as session:
        await session.send(pcm("weather", 1))
        commit = await first(session, events.Committed)
        assert page(server, after=commit.position - 1)["decisions"][0]["text"] == commit.text
    assert await reader == commit.model_copy(update={"cursor": 0})
    assert ([units(commit.text)], commit.call_id, commit.policy) == (said("weather"), "order 17", "test-v1")


async def test_a_held_final_is_no_commit_until_it_is_confirmed(server):
    log, start = CommitLog(server.url, KEY), page(server)["position"]
    async with connect(server.url, PCM, api_key=KEY) as session:
        await session.send(pcm("amount", 1))
        key = (await first(session, events.Held)).idempotency_key
        assert page(server, after=start)["decisions"] == []
        assert key in [hold["idempotency_key"] for hold in page(server, "/held")]
        assert await log.confirm(key) == await log.confirm(key)
        assert (await first(session, events.Committed)).idempotency_key == key
    assert [each["idempotency_key"] for each in page(server, after=start)["decisions"]] == [key]
    for target, code in ((key, "not_held"), ("nothing", "unknown_final")):
        with pytest.raises(AuricleError) as refusal:
            await log.reject(target)
        assert refusal.value.code == code


async def decisions_on(server, protocol, *parts):
    """Those of one call, which is over when it has had a final."""
    verdicts = {"verdict": ["commit", "confirm", "reject"]}
    position = page(server, **verdicts)["position"]
    async with protocol(server) as line:
        await protocols.play(line, encode_mulaw(encode_raw(scene(*parts, rate=8_000))), speed=3)
        text = await anext(line.finals)
        found = []
        while not found:
            read = await asyncio.to_thread(page, server, after=position, wait_s=10, **verdicts)
            found = [each for each in read["decisions"] if each["text"] == text]
    return found


async def test_the_verdict_on_a_number_is_the_same_on_every_protocol_and_profile(server):
    @asynccontextmanager
    async def safe(server):
        contract = protocols.MULAW.model_copy(update={"transcription_profile": "safe-v1"})
        async with connect(server.url, contract, api_key=KEY) as session:
            finals = (e.text async for e in session if isinstance(e, events.Final) and e.words is None)
            yield protocols.Line(session.send, finals)

    for protocol in (*protocols.PROTOCOLS, safe):
        (decision,) = await decisions_on(server, protocol, 0.3, "seven", 1.5)
        assert (decision["verdict"], decision["reasons"]) == ("commit", []), protocol
        assert [(each["value"], each["confidence"] > 0.5) for each in decision["entities"]] == [("7", True)]


@pytest.mark.parametrize("way", ["realtime", "deepgram", "twilio"])
async def test_an_agent_on_a_vendors_protocol_can_ask_for_a_number_of_digits(server, way):
    expect = {"type": "turn.expect", "kind": "digits", "length": 4}
    parameters = {"expect": "digits", "expect_length": "4"}
    protocol = {
        "realtime": partial(protocols.realtime, first=expect),
        "deepgram": partial(protocols.deepgram, parameters=parameters),
        "twilio": partial(protocols.twilio, parameters=parameters),
    }[way]
    (decision,) = await decisions_on(server, protocol, 0.3, "seven", 1.2, "seven", 3.5)
    assert [each["value"] for each in decision["entities"]] == ["77"]
    assert "4 digits were expected, and it has 2." in [each["message"] for each in decision["reasons"]]


async def test_a_session_can_stay_out_of_the_log(server):
    assert not [e for e in await call(server.url, "weather", gate=False) if isinstance(e, events.Decision)]


async def test_an_expectation_reaches_the_engine(server):
    async with connect(server.url, PCM, api_key=KEY) as session:
        await session.expect("words", ["Kevin", "seven"])
        await session.send(pcm("seven", 1))
        assert (await first(session, events.Final)).text.strip(".").lower() == "seven"


async def test_the_order_agent_confirms_a_doubtful_amount_and_never_orders_twice(server, tmp_path):
    """The connection keeps being cut, and the agent is killed between its question and the answer."""
    orders, random = tmp_path / "orders.db", Random(0)

    async def next_line(position):
        with sqlite3.connect(orders) as db:
            db.execute("CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, position INTEGER)")
            db.execute("INSERT OR IGNORE INTO progress VALUES (1, ?)", (position,))
        script = Path(__file__).parents[2] / "examples/order_agent.py"
        agent = await asyncio.create_subprocess_exec(
            sys.executable,
            "-u",
            script,
            server.url,
            orders,
            env=server.environment,
            stdout=asyncio.subprocess.PIPE,
        )
        line = await agent.stdout.readline()
        await asyncio.sleep(0.5)
        agent.kill()
        return line.decode() + (await agent.communicate())[0].decode()

    start = page(server)["position"]
    async with Relay(server.port) as relay, connect(relay.url, PCM, api_key=KEY) as session:
        lines = []
        for name in ("amount", "yes"):
            await session.send(pcm(name, 1))
            for _ in range(3):
                await asyncio.sleep(random.uniform(0, 0.3))
                await relay.cut(swallow_s=0.1)
            lines.append(await next_line(start))
    assert lines == ["Did you say 50 USD?\n", "Ordered for 50 USD.\n"]
    assert sqlite3.connect(orders).execute("SELECT amount FROM orders").fetchall() == [("50 USD",)]
