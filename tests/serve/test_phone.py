import asyncio
import json
import uuid

import pytest
from websockets.exceptions import InvalidStatus

from auricle.serve.access import check_binding
from auricle.speech.errors import AuricleError
from auricle.speech.settings import Settings
from benchmarks.corpus import units
from benchmarks.protocols import audiosocket_frame, call_events, encoded, twilio_headers
from tests.calls import AUTHORIZED, pcm, pieces, socket
from tests.driver import said
from tests.encoding import encode_raw
from tests.recordings import scene


async def follow(server, call_id):
    return [event async for event in call_events(server, call_id)]


def finals(events):
    return sorted((e["speaker"], units(e["text"])) for e in events if e["type"] == "transcript.final")


def keys(events):
    return [(event["track"], event["digit"]) for event in events if event["type"] == "dtmf"]


async def test_twilios_tracks_are_labelled_and_its_keys_become_events(server):
    follower = asyncio.create_task(follow(server, "CA1"))  # An application knows the call before it streams.
    start = {"callSid": "CA1", "streamSid": "MZ1", "tracks": ["inbound", "outbound"]}
    start["customParameters"] = {"outbound_speaker": "agent", "language": "en-US"}
    messages = [{"event": "connected"}, {"event": "start", "start": start}]
    for track, name, offset_ms in (("inbound", "weather", 0), ("outbound", "seven", 4_000)):
        payloads = pieces(encode_raw(scene(0.3, name, 0.3, rate=8_000), "mulaw"), 160)
        times = [0, *range(offset_ms + 20, offset_ms + 20 * len(payloads), 20)]
        for timestamp, payload in zip(times, payloads, strict=True):
            media = {"track": track, "timestamp": str(timestamp), "payload": encoded(payload)}
            messages.append({"event": "media", "media": media})
    messages += [
        {"event": "dtmf", "dtmf": {"track": "inbound_track", "digit": "#"}},
        {"event": "mark"},
        {"event": "stop"},
    ]
    async with socket(server, "/v1/twilio", additional_headers=twilio_headers(server)) as websocket:
        for message in messages:
            await websocket.send(json.dumps(message))
        assert [reply async for reply in websocket] == []
    events = await follower
    assert finals(events) == [("agent", *said("seven")), ("inbound", *said("weather"))]
    assert keys(events) == [("inbound", "#")]
    assert max(event.get("end_ms", 0) for event in events) > 4_500
    assert await follow(server, "MZ1") == events


@pytest.mark.parametrize("headers", [{}, {"X-Twilio-Signature": "guess"}, AUTHORIZED])
async def test_a_stream_without_twilios_signature_is_refused(server, headers):
    with pytest.raises(InvalidStatus, match="403"):
        await socket(server, "/v1/twilio", additional_headers=headers)


async def test_a_malformed_twilio_message_closes_that_stream(server):
    async with socket(server, "/v1/twilio", additional_headers=twilio_headers(server)) as websocket:
        await websocket.send('{"event": "media"}')
        await websocket.wait_closed()
    assert (websocket.close_code, websocket.close_reason) == (1008, "bad_message")


async def dial(server, *frames, source="127.0.0.1"):
    """What the server sends before it hangs up."""
    reader, writer = await asyncio.open_connection(
        "127.0.0.1", server.settings["audiosocket_port"], local_addr=(source, 0)
    )
    writer.write(b"".join(frames))
    reply = await reader.read()
    writer.close()
    return reply


async def test_an_audiosocket_call_at_16_khz_with_a_key_press(server):
    call_id, audio = uuid.uuid4(), [audiosocket_frame(0x12, piece) for piece in pieces(pcm("weather"))]
    reply = await dial(
        server, audiosocket_frame(1, call_id.bytes), *audio, audiosocket_frame(3, b"5"), audiosocket_frame(0)
    )
    events = await follow(server, str(call_id))
    assert (reply, finals(events), keys(events)) == (b"", [(None, *said("weather"))], [("main", "5")])


async def test_audiosocket_answers_unlisted_peers_and_malformed_frames_with_its_error(server):
    error, call_id = audiosocket_frame(0xFF), audiosocket_frame(1, uuid.uuid4().bytes)
    assert await dial(server, source="127.0.0.2") == error
    assert await dial(server, audiosocket_frame(0x10, b"\0\0")) == error
    assert await dial(server, call_id, audiosocket_frame(0x42)) == error


def test_audiosocket_is_off_by_default_and_needs_peers():
    assert Settings().audiosocket_port is None
    with pytest.raises(AuricleError, match="AUDIOSOCKET_PEERS"):
        check_binding(Settings(audiosocket_port=9092))


async def test_audio_that_is_still_unread_when_twilio_hangs_up_is_transcribed(server):
    audio = encode_raw(scene(*("weather", 1) * 8, rate=8_000), "mulaw")
    async with socket(server, "/v1/twilio", additional_headers=twilio_headers(server)) as websocket:
        await websocket.send(json.dumps({"event": "start", "start": {"callSid": "CA3", "streamSid": "MZ3"}}))
        for payload in pieces(audio, 160):
            await websocket.send(json.dumps({"event": "media", "media": {"payload": encoded(payload)}}))
    assert finals(await follow(server, "CA3")) == [("inbound", *said("weather"))] * 8
