"""The loop, against the agent in tests/voice.py."""

import asyncio
import base64
import json
import uuid

import numpy as np
import pytest

from auricle.client import connect, events
from auricle.serve.talk.script import Script
from auricle.speech.audio.codecs import decode_samples, encode_mulaw
from auricle.speech.clips import Speech
from auricle.speech.clips.clip import to_pcm
from auricle.speech.engines import Word
from benchmarks.protocols import MULAW, audiosocket_frame, encoded, twilio_headers
from benchmarks.server import Relay
from tests.calls import KEY, pcm, socket
from tests.driver import PCM
from tests.encoding import encode_raw
from tests.recordings import scene, spoken
from tests.voice import STORY, WORD_MS


async def until(session, state, audio_ms=0):
    """The events up to a playback state, or without one, up to so much reply audio."""
    seen = []
    async for event in session:
        seen.append(event)
        if getattr(event, "state", "") == state or (audio_ms and len(played(seen)) >= 32 * audio_ms):
            return seen


def played(seen):
    return b"".join(event.pcm for event in seen if isinstance(event, events.ReplyAudio))


def states(seen):
    return [event.state for event in seen if isinstance(event, events.Playback)]


async def test_speaking_over_the_reply_cuts_it_and_the_history_keeps_what_was_heard(server):
    async with (
        Relay(server.port) as relay,
        connect(relay.url, PCM, api_key=KEY, reply_rate_hz=16_000) as session,
    ):
        await session.send(pcm("weather", 1))
        seen = await until(session, None, audio_ms=1_500)
        await session.send(pcm("seven", 1))
        seen += await until(session, "finished")
        await relay.cut()  # The history outlasts a connection.
        await session.send(pcm("seven", 1))
        later = await until(session, "finished")
    assert states(seen) == ["started", "paused", "cut", "started", "finished"]
    started, _, cut, _, finished = (event for event in seen if isinstance(event, events.Playback))
    assert started.latency_ms > 0 and any(isinstance(event, events.ReplyClear) for event in seen)
    assert STORY.startswith(cut.heard_text) and 3 <= len(cut.heard_text.split()) < 20
    history = json.loads(finished.heard_text)
    assert [message["role"] for message in history] == ["user", "assistant", "user"]
    assert history[1]["content"] == cut.heard_text
    assert json.loads(later[-1].heard_text)[:3] == history


async def test_a_reply_that_confirms_a_hold_plays_whole_and_the_commit_is_answered_after_it(server):
    async with connect(server.url, PCM, api_key=KEY, reply_rate_hz=16_000) as session:
        await session.send(pcm("amount", 1))
        await until(session, "finished")
        await session.send(pcm("yes", 1))
        seen = await until(session, "finished")
        later = await until(session, "finished")
    assert (states(seen), seen[-1].heard_text) == (["started", "finished"], STORY)
    assert later[-1].heard_text == "Done."


async def test_its_own_echo_pauses_the_reply_which_then_goes_on_where_it_stopped(server):
    async with connect(server.url, PCM, api_key=KEY, reply_rate_hz=16_000) as session:
        await session.send(pcm("weather", 1))
        before = await until(session, None, audio_ms=4 * WORD_MS + 200)
        await session.send(pcm(0.3 * spoken("story")[: 16 * 1_150], 1))
        before += await until(session, "resumed")
        after = await until(session, "finished")
    (rejection,) = (event for event in before if isinstance(event, events.Rejected))
    assert (rejection.reasons[0].check, states(before)) == ("echo", ["started", "paused", "resumed"])
    story, rest = to_pcm(spoken("story")), played(after)
    assert story.startswith(played(before)[:30_000]) and story.endswith(rest)
    assert (
        0 <= len(played(before)) + len(rest) - len(story) <= 32 * 240
    )  # Only the cleared lead is sent twice.
    assert after[-1].heard_text == STORY


async def test_a_two_way_twilio_call_gets_mulaw_and_a_clear_when_the_caller_speaks(server):
    async def say(name):
        media = {"payload": encoded(encode_raw(scene(name, 1, rate=8_000), "mulaw"))}
        await websocket.send(json.dumps({"event": "media", "media": media}))

    start = {"callSid": "CA2", "streamSid": "MZ2", "customParameters": {"reply": "true"}}
    async with socket(server, "/v1/twilio", additional_headers=twilio_headers(server)) as websocket:
        await websocket.send(json.dumps({"event": "start", "start": start}))
        await say("weather")
        replies = [json.loads(await websocket.recv()) for _ in range(25)]
        await say("yes")
        while (message := json.loads(await websocket.recv()))["event"] == "media":
            pass
    audio = decode_samples(b"".join(base64.b64decode(reply["media"]["payload"]) for reply in replies), MULAW)
    assert np.corrcoef(audio.ravel(), spoken("story", 8_000)[:4_000])[0, 1] > 0.99
    assert message == {"event": "clear", "streamSid": "MZ2"}


async def test_an_audiosocket_call_gets_the_reply_in_20_ms_frames(server):
    reader, writer = await asyncio.open_connection("127.0.0.1", server.settings["audiosocket_port"])
    writer.write(
        audiosocket_frame(1, uuid.uuid4().bytes)
        + audiosocket_frame(0x10, encode_raw(scene("weather", 1, rate=8_000)))
    )
    frames = [await reader.readexactly(323) for _ in range(25)]
    writer.close()
    assert {frame[:3] for frame in frames} == {b"\x10\x01\x40"}
    audio = np.frombuffer(b"".join(frame[3:] for frame in frames), "<i2")
    assert np.corrcoef(audio, spoken("story", 8_000)[:4_000])[0, 1] > 0.99


def test_mulaw_encoding_inverts_decoding():
    values = decode_samples(bytes(range(256)), MULAW).ravel()
    assert np.array_equal(decode_samples(encode_mulaw(to_pcm(values)), MULAW).ravel(), values)


@pytest.mark.parametrize(
    ("ms", "heard"), [(250, "你好，"), (700, "你好，请讲。"), (900, "你好，请讲。Untimed.")]
)
def test_only_whole_words_count_as_heard(ms, heard):
    script = Script()
    script.add(Speech("你好，请讲。", b"", (Word("你好，", 0, 200), Word("请讲。", 200, 400))), 0, 500)
    script.add(Speech("Untimed.", b""), 500, 600)
    script.add(Speech("", b""), 600, 800)
    assert script.heard_by(ms) == heard
