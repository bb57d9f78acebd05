import asyncio
import json
from contextlib import suppress

import httpx
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus

from auricle.serve.flow import READ_AHEAD_BYTES
from benchmarks.corpus import units
from tests.calls import AUTHORIZED, KEY, pcm, pieces, socket, until
from tests.driver import said
from tests.encoding import encode_file, encode_raw, opus_packets
from tests.recordings import scene

RAW = "encoding=linear16&sample_rate=16000"


def listen(server, query=""):
    return socket(server, f"/v1/listen?{query}", additional_headers={"Authorization": f"Token {KEY}"})


async def transcribe(websocket, payloads, pause_s=0):
    for payload in payloads:
        await websocket.send(payload)
        await asyncio.sleep(pause_s)
    await websocket.send('{"type": "CloseStream"}')
    return await until(websocket, "Metadata")


def best(message):
    return message["channel"]["alternatives"][0]


def finals(messages):
    return [units(best(message)["transcript"]) for message in messages if message.get("is_final")]


async def test_interims_are_followed_by_a_final_with_words_and_an_utterance_end(server):
    query = f"{RAW}&interim_results=true&vad_events=true&utterance_end_ms=1000&endpointing=25&punctuate=true"
    async with listen(server, query) as websocket:
        started, *interims, final, end, metadata = await transcribe(
            websocket, pieces(pcm(0.5, "weather", 2.5)), 0.02
        )
    assert (started["type"], end["type"]) == ("SpeechStarted", "UtteranceEnd")
    assert interims and not any(interim["is_final"] for interim in interims)
    assert (finals([final]), final["speech_final"]) == (said("weather"), True)
    word = best(final)["words"][-1]
    assert (word["word"], word["punctuated_word"], word["end"]) == ("today", "today?", end["last_word_end"])
    assert metadata["duration"] == pytest.approx(5.2, abs=0.1)


async def test_finalize_is_always_answered(server):
    async with listen(server, RAW) as websocket:
        await websocket.send(pcm("weather"))
        answers = []
        for _ in range(2):
            await websocket.send('{"type": "KeepAlive"}')
            await websocket.send('{"type": "Finalize"}')
            answers += await until(websocket, "Results")
    assert finals(answers) == [*said("weather"), ""]
    assert all(answer["from_finalize"] for answer in answers)


@pytest.mark.parametrize(
    ("container", "codec", "query"),
    [
        ("webm", "libopus", ""),
        ("ogg", "libopus", ""),
        ("flac", "flac", "multichannel=true"),
        ("wav", "pcm_s16le", RAW),
    ],
)
async def test_a_container_is_transcribed_while_it_is_still_arriving(server, container, codec, query):
    options = {"live": "1"} if container == "webm" else {}
    content = encode_file(scene("weather", 1, "story", rate=48_000), 48_000, container, codec, **options)
    parts = pieces(content, 1_000)
    async with listen(server, query) as websocket:
        for part in parts[: len(parts) * 2 // 3]:
            await websocket.send(part)
        first = await until(websocket, "Results")
        rest = await transcribe(websocket, parts[len(parts) * 2 // 3 :])
    assert finals(first + rest) == said("weather", "story")
    assert first[-1]["channel_index"] == [0, 1]


async def test_a_file_that_turns_out_to_be_a_call_gets_the_telephone_profile(server):
    def commits(**query):
        return httpx.get(f"{server.url}/v1/commits", params=query, headers=AUTHORIZED).json()

    position = commits()["position"]
    async with listen(server, "endpointing=700") as websocket:
        call = encode_file(scene("weather", 1, rate=8_000), 8_000, "wav", "pcm_s16le")
        session_id = (await transcribe(websocket, [call]))[-1]["request_id"].replace("-", "")
    (decision,) = (each for each in commits(after=position)["decisions"] if each["session_id"] == session_id)
    assert decision["vad_profile"].startswith("telephone-v2+")


async def test_bare_opus_packets(server):
    async with listen(server, "encoding=opus&sample_rate=16000") as websocket:
        assert finals(await transcribe(websocket, opus_packets(scene("weather", 1), 16_000))) == said(
            "weather"
        )


async def test_channels_are_transcribed_apart(server):
    stereo = np.stack([scene("weather", 2)[:56_000], scene(2.5, "seven", 2)[:56_000]], axis=1)
    async with listen(server, f"{RAW}&channels=2&multichannel=true") as websocket:
        *results, _ = await transcribe(websocket, [encode_raw(stereo)])
    results.sort(key=lambda result: result["channel_index"])
    assert [result["channel_index"] for result in results] == [[0, 2], [1, 2]]
    assert finals(results) == said("weather", "seven")


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("encoding=speex", "encoding"),
        ("encoding=linear16", "sample_rate"),
        ("language=xx", "'xx'"),
        ("redact=pci", "redact"),
    ],
)
async def test_a_bad_query_is_refused_in_the_handshake(server, query, named):
    with pytest.raises(InvalidStatus, match="400") as refusal:
        await listen(server, query)
    assert named in json.loads(refusal.value.response.body)["err_msg"]


async def test_a_bad_message_is_an_error_and_undecodable_audio_closes_the_stream(server):
    async with listen(server) as websocket:
        await websocket.send('{"type": "Dance"}')
        assert (await until(websocket, "Error"))[-1]["variant"] == "SchemaError"
        await websocket.send(b"Not audio. " * 1_000)
        assert "encoding" in (await until(websocket, "Error"))[-1]["description"]
        await websocket.wait_closed()
    assert (websocket.close_code, websocket.close_reason) == (1008, "DATA-0000")


async def test_a_flood_is_held_back_and_not_buffered(server):
    speech, sent = pcm("story", 1) * 4, 0
    async with listen(server, RAW) as websocket:
        with suppress(TimeoutError):
            while sent < 8 * READ_AHEAD_BYTES:
                await asyncio.wait_for(websocket.send(speech), 0.5)
                sent += len(speech)
        websocket.transport.abort()
    assert READ_AHEAD_BYTES < sent < 3 * READ_AHEAD_BYTES
