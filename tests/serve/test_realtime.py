import json
import time

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from auricle.serve.credentials import issue_secret
from auricle.serve.openai.items import TRANSCRIPTION, Items
from auricle.speech.messages import Configure
from benchmarks.corpus import units
from benchmarks.protocols import encoded
from tests.calls import AUTHORIZED, KEY, pieces, socket, until
from tests.driver import Driver, said
from tests.encoding import encode_raw
from tests.recordings import scene

COMPLETED, DELTA = f"{TRANSCRIPTION}.completed", f"{TRANSCRIPTION}.delta"


@pytest.fixture
async def realtime(server):
    async with socket(server, "/v1/realtime?intent=transcription") as websocket:
        await until(websocket, "session.created")
        yield websocket


async def tell(websocket, type, **fields):
    await websocket.send(json.dumps({"type": type, **fields}))


async def update(websocket, **input):
    await tell(websocket, "session.update", session={"type": "transcription", "audio": {"input": input}})
    return (await until(websocket, "session.updated"))[-1]["session"]


async def append(websocket, *parts, rate=24_000, codec="pcm_s16le"):
    for piece in pieces(encode_raw(scene(*parts, rate=rate), codec), 4_801):  # Splits samples.
        await tell(websocket, "input_audio_buffer.append", audio=encoded(piece))


def short_types(messages):
    return [message["type"].rpartition(".")[2] for message in messages if message["type"] != DELTA]


async def test_server_vad_gives_each_item_its_events_in_order(realtime):
    await append(realtime, 1, "weather", 1)
    first = await until(realtime, "conversation.item.done")
    await append(realtime, "seven", 1)
    second = await until(realtime, "conversation.item.done")
    assert short_types(first) == [
        "speech_started",
        "speech_stopped",
        "committed",
        "added",
        "completed",
        "done",
    ]
    assert first[0]["audio_start_ms"] == pytest.approx(600, abs=100)
    assert "".join(message.get("delta", "") for message in second) == second[-2]["transcript"]
    assert [units(messages[-2]["transcript"]) for messages in (first, second)] == said("weather", "seven")
    assert second[-1]["previous_item_id"] == first[0]["item_id"]
    assert first[-2]["usage"]["seconds"] > 2


async def test_settings_become_derived_profiles_and_omitted_ones_are_kept(realtime):
    await update(realtime, turn_detection={"type": "server_vad", "silence_duration_ms": 350})
    session = await update(realtime, transcription={"model": "whisper-1", "language": "zh"})
    assert session["audio"]["input"]["turn_detection"]["silence_duration_ms"] == 350
    assert session["vad_profile"].startswith("near-field-v1+")
    assert session["transcription_profile"].startswith("balanced-v1+")


async def test_a_model_without_vad_commits_by_hand_and_a_long_commit_is_one_item(realtime):
    session = await update(realtime, transcription={"model": "gpt-realtime-whisper"})
    assert session["audio"]["input"]["turn_detection"] is None
    await append(realtime, "story", 10, "weather", 9, "story")
    await tell(realtime, "input_audio_buffer.commit")
    messages = await until(realtime, COMPLETED)
    assert short_types(messages) == ["committed", "added", "completed"]
    assert units(messages[-1]["transcript"]) == " ".join(said("story", "weather", "story"))


async def test_committing_silence_is_harmless_and_committing_nothing_is_an_error(realtime):
    await update(realtime, turn_detection=None)
    await append(realtime, "weather")
    await tell(realtime, "input_audio_buffer.clear")
    await append(realtime, 1)
    await tell(realtime, "input_audio_buffer.commit")
    assert short_types(messages := await until(realtime, "conversation.item.done"))[-5] == "cleared"
    assert messages[-2]["transcript"] == ""
    await tell(realtime, "input_audio_buffer.commit", event_id="mine")
    error = (await until(realtime, "error"))[-1]["error"]
    assert (error["code"], error["event_id"]) == ("input_audio_buffer_commit_empty", "mine")


async def test_the_beta_shape_with_alaw(realtime):
    session = {
        "input_audio_format": "g711_alaw",
        "turn_detection": {"type": "semantic_vad", "eagerness": "high"},
    }
    await tell(realtime, "transcription_session.update", session=session)
    assert (await until(realtime, "transcription_session.updated"))[-1]["session"].items() >= session.items()
    await append(realtime, "weather", 3, rate=8_000, codec="alaw")
    assert [units((await until(realtime, COMPLETED))[-1]["transcript"])] == said("weather")


async def test_malformed_events_get_errors_and_the_session_goes_on(realtime):
    def updating(**input):
        return json.dumps({"type": "session.update", "session": {"audio": {"input": input}}})

    cases = {
        "{": "Invalid JSON",
        '{"type": "response.create"}': "response.create",
        '{"type": "input_audio_buffer.append", "audio": "*"}': "base64",
        '{"type": "session.update", "session": {"type": "realtime"}}': "type transcription",
        '{"type": "session.update"}': "must be an object",
        updating(format={"type": "audio/pcm", "rate": 16_000}): "24000",
        updating(format={"type": "audio/pcmu"}, transcription={"language": "xx"}): "no language 'xx'",
        updating(turn_detection={"threshold": 7}): "threshold",
    }
    for message, named in cases.items():
        await realtime.send(message)
        error = (await until(realtime, "error"))[-1]["error"]
        assert named in error["message"] and error["type"] == "invalid_request_error"
    await append(realtime, "weather", 1)
    assert [units((await until(realtime, COMPLETED))[-1]["transcript"])] == said("weather")


async def test_a_client_secret_opens_only_realtime_sessions_and_only_until_it_expires(server):
    async with httpx.AsyncClient(base_url=server.url) as http:
        secret = (await http.post("/v1/realtime/client_secrets", headers=AUTHORIZED)).json()["value"]
        misuse = await http.post("/v1/realtime/client_secrets", headers={"Authorization": f"Bearer {secret}"})
    assert (misuse.status_code, misuse.json()["error"]["code"]) == (401, "invalid_api_key")

    def from_a_page(secret):
        offer = ["realtime", f"openai-insecure-api-key.{secret}"]
        return socket(
            server, "/v1/realtime", additional_headers={}, subprotocols=offer, origin="https://app.example"
        )

    async with from_a_page(secret) as websocket:
        assert websocket.subprotocol == "realtime"
    for key, lifetime_s in ((KEY, -1), ("another key", 600)):
        with pytest.raises(InvalidStatus, match="401"):
            await from_a_page(issue_secret(key, int(time.time()) + lifetime_s, {}))


async def test_a_beta_secret_carries_its_settings(server):
    async with httpx.AsyncClient(base_url=server.url, headers=AUTHORIZED) as http:
        made = await http.post(
            "/v1/realtime/transcription_sessions", json={"input_audio_format": "g711_ulaw"}
        )
    headers = {
        "Authorization": f"Bearer {made.json()['client_secret']['value']}",
        "OpenAI-Beta": "realtime=v1",
    }
    async with socket(server, "/v1/realtime", additional_headers=headers) as websocket:
        (created,) = await until(websocket, "transcription_session.created")
    assert created["session"]["input_audio_format"] == "g711_ulaw"


def translated(driver):
    items = Items(beta=False)
    return [message for event in driver.events for message in items.translate(event)]


def test_deltas_are_stable_text_and_wait_for_the_item_before():
    driver = Driver().speak("yes", 1)
    (slow,) = driver.take("early")
    driver.take("partial")
    for frames, text in zip(
        pieces(driver.frames("weather"), 35), ("What", "What is", "What is the"), strict=False
    ):
        driver.send(frames).answer(*driver.take("partial"), text)
    driver.answer(slow, "Yes.")
    driver.speak(1).answer(*driver.take("early"), "Well, what is the time?")
    texts = [
        m.get("delta") or f"[{m['transcript']}]"
        for m in translated(driver)
        if m["type"] in (DELTA, COMPLETED)
    ]
    assert texts == ["Yes.", "[Yes.]", "What is", " the time?", "[Well, what is the time?]"]


def test_a_change_of_settings_in_mid_speech_stays_one_item_and_a_timeout_fails_it():
    driver = Driver().speak("weather")
    driver.give(Configure(transcription={"prompt": "Cities."}))
    driver.speak(1).wait(60_000)
    assert short_types(translated(driver)) == [
        "speech_started",
        "speech_stopped",
        "committed",
        "added",
        "failed",
    ]
