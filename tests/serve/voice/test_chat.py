import asyncio
import base64
import io
import json
import wave
from dataclasses import replace

import pytest

from auricle.serve.access import check_binding
from auricle.serve.errors import CHAT_PATHS
from auricle.speech.engines import Word
from auricle.speech.settings import Settings
from tests.serve.voice.local import SECRET, serving
from tests.speech.clips.making import library, recorded, tone

PATH = "/chat/completions"
ASK = {"stream": True, "messages": [{"role": "user", "content": "播放欢迎语"}]}
HELLO = library({"hello": "你好。"}, default="hello")
ONE = tone("One.", seconds=0.25, words=(Word("One.", 10, 240),))


def chunks(response):
    *events, done, end = response.text.split("\n\n")
    assert (done, end) == ("data: [DONE]", "")
    return [json.loads(event.removeprefix("data: ")) for event in events]


def audio(response, field):
    deltas = [choice["delta"] for chunk in chunks(response) for choice in chunk.get("choices", [])]
    values = [delta["audio"][field] for delta in deltas if field in delta.get("audio", {})]
    return list(map(base64.b64decode, values)) if field == "data" else values


async def twice(conversation, clips):
    yield ONE
    yield ONE


@pytest.mark.parametrize("path", CHAT_PATHS)
async def test_the_stream_is_the_transcript_then_the_clip_then_stop(path):
    async with serving(HELLO) as client:
        response = await client.post(path, json=ASK)
    first, *middle, last = (chunk["choices"][0] for chunk in chunks(response))
    assert response.headers["content-type"].startswith("text/event-stream")
    assert (first["delta"]["role"], first["delta"]["audio"]["transcript"]) == ("assistant", "你好。")
    assert [sorted(choice["delta"]["audio"]) for choice in middle] == [["data", "id"]] * 5
    assert last == {"index": 0, "delta": {}, "finish_reason": "stop"}
    assert b"".join(audio(response, "data")) == HELLO.default.pcm


async def test_chunks_stay_whole_and_words_count_on_across_pieces():
    async with serving(HELLO, twice) as client:
        response = await client.post(PATH, json=ASK)
    assert [len(chunk) for chunk in audio(response, "data")] == [1280] * 12 + [640]
    assert b"".join(audio(response, "data")) == ONE.pcm * 2
    assert audio(response, "transcript") == ["One.", " One."]
    assert audio(response, "words")[1] == [{"text": "One.", "start_ts": 260, "end_ts": 490, "duration": 230}]


@pytest.mark.parametrize(
    ("fields", "rate"),
    [
        ({"audio": {"voice": "alloy", "format": "pcm16"}}, 24_000),
        ({"audio": {"voice": {"id": "hello"}, "format": "wav"}, "modalities": ["text", "audio"]}, 16_000),
        ({"audio": {"format": "pcm16"}, "turn_id": 0, "interruptable": True, "context": {}}, 16_000),
        ({"audio": None, "modalities": None, "stream_options": None, "messages": []}, 16_000),
    ],
)
async def test_only_openais_pcm16_changes_the_rate(fields, rate):
    async with serving(HELLO) as client:
        response = await client.post(PATH, json=ASK | fields)
    assert b"".join(audio(response, "data")) == HELLO.default.pcm_at(rate)


async def test_without_streaming_the_reply_is_one_message():
    order = replace(recorded("order"), words=(Word("I", 0, 100),))

    async def source(conversation, clips):
        yield order

    async with serving(HELLO, source) as client:
        response = await client.post(PATH, json={"audio": {"format": "wav"}})
    said = response.json()["choices"][0]["message"]["audio"]
    with wave.open(io.BytesIO(base64.b64decode(said["data"]))) as file:
        assert (file.getframerate(), file.readframes(10**6)) == (16_000, order.pcm)
    assert (said["transcript"], said["words"][0]["duration"]) == (order.text, 100)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (json.dumps({"modalities": ["text"]}), 400),
        (json.dumps({"audio": {"format": "mp3"}}), 400),
        (json.dumps({"messages": "Hello"}), 400),
        (json.dumps({"model": "\ud800"}), 400),
        ("{", 400),
        (" " * (1 << 20) + "{}", 413),
    ],
    ids=lambda value: str(value)[:30].strip(),
)
async def test_a_bad_request_is_refused_in_openais_shape(body, status):
    async with serving(HELLO) as client:
        response = await client.post(PATH, content=body)
    assert (response.status_code, response.json()["error"]["type"]) == (status, "invalid_request_error")


@pytest.mark.parametrize(
    ("settings", "offered", "status"),
    [
        ({}, SECRET, 200),
        ({}, SECRET[:-1], 401),
        ({}, "密钥", 401),
        ({"api_key": "key"}, "key", 200),
        ({"api_key": "key"}, SECRET, 200),
        ({"custom_llm_shared_secret": ""}, "", 401),
        ({"custom_llm_shared_secret": None}, "None", 401),
    ],
)
async def test_the_secret_or_the_key_opens_the_endpoint_and_nothing_else_does(settings, offered, status):
    headers = {"Authorization": f"Bearer {offered}".strip().encode(), "Host": "voice.example"}
    async with serving(HELLO, **settings) as client:
        assert (await client.post(PATH, json=ASK, headers=headers)).status_code == status


@pytest.mark.parametrize("settings", [{"api_key": "key"}, {"host": "0.0.0.0"}])
async def test_the_secret_opens_no_other_endpoint(settings):
    check_binding(Settings(custom_llm_shared_secret=SECRET, **settings))
    async with serving(HELLO, **settings) as client:
        assert (await client.get("/v1/profiles")).status_code in (401, 403)


@pytest.mark.parametrize("clips", [None, library({"hello": "Hello."})])
async def test_with_nothing_to_play_the_answer_is_404(clips):
    async with serving(clips) as client:
        assert (await client.post(PATH, json=ASK)).status_code == 404


async def test_a_failure_is_a_status_before_the_audio_and_an_event_after_it():
    async def failing(conversation, clips):
        if conversation.text:
            yield ONE
        raise RuntimeError("a private detail")

    async with serving(HELLO, failing) as client:
        early, late = [await client.post(PATH, json=body) for body in ({"stream": True}, ASK)]
    assert (early.status_code, chunks(late)[-1]["error"]["code"]) == (502, "voice_failed")
    assert b"".join(audio(late, "data")) == ONE.pcm
    assert "private" not in early.text + late.text


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("pieces", [0, 1, 20])
async def test_a_client_that_leaves_stops_the_source_and_frees_its_place(stream, pieces):
    started, stopped = asyncio.Event(), asyncio.Event()

    async def unfinished(conversation, clips):
        try:
            for _ in range(pieces):
                yield ONE
            started.set()
            await asyncio.Future()
        finally:
            stopped.set()

    limits = {"max_replies": 1, "voice_timeout_s": 1_000, "audio_realtime_pacing": True}
    named = {"audio": {"voice": "hello"}}
    async with serving(HELLO, unfinished, **limits) as client:
        request = asyncio.create_task(client.post(PATH, json=ASK | {"stream": stream}))
        await started.wait()
        assert (await client.post(PATH, json=named)).status_code == 503
        request.cancel()
        await stopped.wait()
        assert (await client.post(PATH, json=named)).status_code == 200
