import asyncio
import json
from dataclasses import replace

import pytest
from websockets.exceptions import ConnectionClosed

from auricle.speech import events as e
from auricle.speech.contract import Framer
from auricle.speech.messages import Open
from tests.calls import call, pcm, socket, until
from tests.driver import PCM, heard, said

CLOSE = '{"type": "session.close"}'


async def open_session(websocket, **contract):
    await websocket.send(Open(contract=PCM.model_copy(update=contract)).model_dump_json())
    return json.loads(await websocket.recv())


async def resume(websocket, opened, **changes):
    request = {"type": "session.resume", "session_id": opened["session_id"], "token": opened["token"]}
    await websocket.send(json.dumps(request | changes))
    return json.loads(await websocket.recv())


def frames(opened, *parts):
    return list(Framer(PCM, opened["session_id"]).frames(pcm(*parts)))


async def send(websocket, frames, epoch=0):
    for frame in frames:
        await websocket.send(replace(frame, stream_epoch=epoch).encode())


def finals(messages):
    return heard(e.EVENT.validate_python(message) for message in messages)


async def test_speech_at_real_time_gives_partials_then_one_final_for_each_utterance(server):
    events = await call(server.url, "weather", 1, "delivery", 1, speed=1)
    assert heard(events) == said("weather", "delivery")
    for final in (event for event in events if isinstance(event, e.Final)):
        item = [event.type for event in events if getattr(event, "item_id", None) == final.item_id]
        assert item.index("transcript.partial") < item.index("speech.stopped")
        assert final.timing.decode_ms > 0 and final.timing.first_partial_ms > 0


async def test_audio_sent_before_the_handshake_is_answered_is_kept(server):
    async with socket(server) as websocket:
        await websocket.send(Open(contract=PCM).model_dump_json())
        await send(websocket, Framer(PCM, "0" * 32).frames(pcm("weather")))
        await websocket.send(CLOSE)
        assert finals(await until(websocket, "session.closed")) == said("weather")


async def test_a_mute_ends_the_turn_by_the_servers_clock(server):
    async with socket(server) as websocket:
        await send(websocket, frames(await open_session(websocket), "weather"))
        messages = await until(websocket, "transcript.final")
        await websocket.send(CLOSE)
    assert (messages[-1]["end_reason"], finals(messages)) == ("idle", said("weather"))


async def test_a_resume_raises_the_epoch_fences_the_old_socket_and_replays_what_was_missed(server):
    async with socket(server) as old, socket(server) as new:
        opened = await open_session(old, vad_profile="near-field")
        audio = frames(opened, "yes", 1, "weather", 1)
        await send(old, audio[:130])
        await until(old, "transcript.final")
        resumed = await resume(new, opened, cursor=1)
        assert (await until(old, "error"))[-1]["code"] == "fenced"
        await old.wait_closed()
        await send(new, audio[resumed["ack"]["tracks"][0]["received"] :], epoch=1)
        await new.send(CLOSE)
        events = [message for message in await until(new, "session.closed") if message["cursor"]]
    assert (opened["epoch"], resumed["epoch"], resumed["contract"]["vad_profile"]) == (0, 1, "near-field-v1")
    assert [event["cursor"] for event in events] == list(range(2, len(events) + 2))
    assert finals(events) == said("yes", "weather")


async def test_only_the_owner_can_resume_and_a_failed_try_disturbs_nothing(server):
    async with socket(server) as owner:
        opened = await open_session(owner)
        for changes, code in (({"token": "guess"}, "unknown_session"), ({"cursor": 99}, "bad_cursor")):
            async with socket(server) as other:
                assert (await resume(other, opened, **changes))["code"] == code
        await owner.send(CLOSE)
        assert (await until(owner, "session.closed"))[-1]["epoch"] == 0


async def test_the_last_events_can_be_fetched_after_the_session_has_ended(server):
    async with socket(server) as websocket:
        opened = await open_session(websocket)
        await send(websocket, frames(opened, "weather"))
        await websocket.send(CLOSE)
        await until(websocket, "session.closed")
    async with socket(server) as websocket:
        await resume(websocket, opened)
        assert finals(await until(websocket, "session.closed")) == said("weather")


@pytest.mark.parametrize(
    ("contract", "named"), [({"codec": "g729"}, "g729"), ({"vad_profile": "moon"}, "no VAD profile 'moon'")]
)
@pytest.mark.filterwarnings("ignore:Pydantic serializer")
async def test_a_bad_opening_is_named_and_the_socket_closed(server, contract, named):
    async with socket(server) as websocket:
        refusal = await open_session(websocket, **contract)
        with pytest.raises(ConnectionClosed):
            await websocket.recv()
    assert named in refusal["message"] and refusal["fatal"]


async def test_bad_messages_are_named_and_the_session_goes_on(server):
    async with socket(server) as websocket:
        audio = frames(await open_session(websocket), "weather")
        bad = {"{": "bad_message", audio[0].encode()[:-3]: "torn_frame", bytes(2 << 20): "too_large"}
        for message, code in bad.items():
            await websocket.send(message)
            assert (await until(websocket, "error"))[-1]["code"] == code
        await send(websocket, audio)
        await websocket.send(CLOSE)
        assert finals(await until(websocket, "session.closed")) == said("weather")


async def test_idle_deaf_and_hasty_clients_harm_neither_a_live_caller_nor_themselves(server):
    script = ["weather", "delivery"] * 12
    async with socket(server) as idle, socket(server, max_queue=1) as deaf:
        await open_session(idle)
        audio = frames(await open_session(deaf), *(part for name in script for part in (name, 0.8)))
        flood = asyncio.create_task(send(deaf, audio))
        live = await call(server.url, "story", 1, speed=1)
        assert heard(live) == said("story")
        assert any(isinstance(event, e.Partial) for event in live)
        reading = asyncio.create_task(until(deaf, "session.closed"))
        await flood
        for websocket in (deaf, idle):
            await websocket.send(CLOSE)
        assert finals(await reading) == said(*script)


async def test_concurrent_callers_each_get_their_own_words(server):
    names = ["weather", "delivery", "story", "yes"]
    calls = await asyncio.gather(*(call(server.url, name, 1, speed=1) for name in names))
    assert [heard(events) for events in calls] == [said(name) for name in names]
