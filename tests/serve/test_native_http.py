import asyncio
import json

import httpx
import pytest

from auricle.speech.contract import Framer
from auricle.speech.events import EVENT
from tests.calls import AUTHORIZED, pcm
from tests.driver import PCM, heard, said


@pytest.fixture
async def session(server):
    """A client whose base URL is a new session's, with its frames for a short scene."""
    async with httpx.AsyncClient(base_url=server.url, headers=AUTHORIZED, timeout=60) as client:
        opened = (await client.post("/v1/sessions", json={"contract": PCM.model_dump()})).json()
        client.base_url = f"{server.url}/v1/sessions/{opened['session_id']}"
        client.headers["Auricle-Session-Token"] = opened["token"]
        framer = Framer(PCM, opened["session_id"])
        client.audio = lambda *parts, epoch=0: b"".join(f.encode() for f in framer.frames(pcm(*parts), epoch))
        yield client
        await client.post("/messages", json={"type": "session.close"})


async def read_events(session, **options):
    async with session.stream("GET", "/events", **options) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        return [EVENT.validate_json(line[5:]) async for line in response.aiter_lines() if line[:5] == "data:"]


async def test_posts_in_and_events_out_with_replay_from_the_last_event_id(session):
    reader = asyncio.create_task(read_events(session))
    ack = (await session.post("/frames", content=session.audio("weather", 1, "delivery"))).json()
    stats = (await session.get("/stats")).json()["main"]
    await session.post("/messages", json={"type": "session.close"})
    events = await reader
    assert heard(events) == said("weather", "delivery")
    assert ack["tracks"][0]["received"] == -(-stats["audio_ms"] // 20)
    assert 0.1 < stats["silence_ratio"] < 0.3
    assert await read_events(session, headers={"Last-Event-ID": "2"}) == events[2:]


async def test_a_resume_fences_the_old_stream_and_the_old_frames(session):
    async with session.stream("GET", "/events") as old:
        assert (await session.post("/resume")).json()["epoch"] == 1
        assert json.loads((await old.aread()).split(b"data:")[1])["code"] == "fenced"
    assert (await session.post("/frames", content=session.audio(0.1))).status_code == 409
    assert (await session.post("/messages?epoch=0", json={"type": "turn.commit"})).status_code == 409
    assert (await session.post("/frames", content=session.audio(0.1, epoch=1))).status_code == 200


async def test_a_wrong_token_finds_no_session(session):
    assert (await session.get("/events", headers={"Auricle-Session-Token": "guess"})).status_code == 404


async def test_bad_requests_get_an_error_that_names_the_cause(session):
    torn = await session.post("/frames", content=session.audio(0.1)[:-1])
    assert (torn.status_code, torn.json()["code"]) == (400, "torn_frame")
    assert (await session.get("/stats")).json()["main"]["audio_ms"] == 80
    assert (await session.post("/frames", content=bytes(2 << 20))).status_code == 413
    assert "dance" in (await session.post("/messages", json={"type": "dance"})).json()["message"]
