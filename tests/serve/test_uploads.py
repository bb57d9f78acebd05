import asyncio
from itertools import islice

import httpx
import pytest

from auricle.speech.settings import Settings
from benchmarks.corpus import units
from tests.calls import AUTHORIZED, call
from tests.driver import heard, said
from tests.encoding import encode_file
from tests.recordings import CLIPS, scene
from tests.serve.test_operations import eventually, metrics

WEATHER = CLIPS["weather"].path.read_bytes()


@pytest.fixture
def upload(server):
    def upload(content, **fields):
        url, files = f"{server.url}/v1/audio/transcriptions", content and {"file": ("audio", content)}
        return httpx.post(
            url, headers=AUTHORIZED, files=files, data={"model": "whisper-1"} | fields, timeout=100
        )

    return upload


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("mp3", "libmp3lame"),
        ("mp4", "aac"),
        ("ipod", "aac"),
        ("mpeg", "mp2"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
    ],
)
def test_every_container_is_taken(upload, container, codec):
    response = upload(
        encode_file(scene("weather", 0.5, rate=48_000), 48_000, container, codec), response_format="text"
    )
    assert [units(response.text)] == said("weather")


def test_a_long_upload_keeps_every_utterance_and_its_time(upload):
    audio = scene(*("weather", 10 - len(scene("weather")) / 16_000) * 30)
    body = upload(encode_file(audio, 16_000, "flac", "flac"), response_format="verbose_json").json()
    assert [units(segment["text"]) for segment in body["segments"]] == said("weather") * 30
    assert [segment["start"] for segment in body["segments"]] == pytest.approx(range(0, 300, 10), abs=0.3)
    assert (body["duration"], "words" in body) == (300, False)


def test_subtitles_silence_and_damage(upload):
    assert upload(WEATHER, response_format="srt").text.startswith("1\n00:00:00,")
    assert upload(encode_file(scene(3), 16_000, "wav", "pcm_s16le")).json()["text"] == ""
    cut = upload(CLIPS["story"].path.read_bytes()[:-30_000])
    assert "old man" in cut.json()["text"] and cut.json()["damage"] and cut.headers["Auricle-Damage"]


@pytest.mark.parametrize(
    ("content", "fields", "status", "named"),
    [
        (None, {}, 400, "no file"),
        (b"Not audio.", {}, 400, "not an audio"),
        (WEATHER, {"response_format": "diarized_json"}, 400, "response_format"),
        (WEATHER, {"language": "xx"}, 400, "no language"),
        (bytes(9 << 20), {}, 413, "limit"),
    ],
    ids=["no file", "not audio", "format", "language", "size"],
)
def test_errors_are_in_openais_shape(upload, content, fields, status, named):
    response = upload(content, **fields)
    assert response.status_code == status and named in response.json()["error"]["message"]


async def test_uploads_take_no_callers_seat_and_their_work_stops_when_their_clients_leave(server):
    def figures():
        now = metrics(server)
        return now["auricle_sessions",], now["auricle_queue_depth", "batch"]

    async def upload():
        files = {"file": ("audio", recording)}
        return await http.post(f"{server.url}/v1/audio/transcriptions", headers=AUTHORIZED, files=files)

    recording = encode_file(scene(*("story", 1) * 30, rate=8_000), 8_000, "wav", "pcm_mulaw")
    before, limits = figures()[0], Settings()
    async with httpx.AsyncClient(timeout=200) as http:
        uploads = [asyncio.create_task(upload()) for _ in range(limits.max_uploads + 6)]
        try:
            refusals = [await each for each in islice(asyncio.as_completed(uploads), 6)]
            assert all("64 uploads" in each.json()["error"]["message"] for each in refusals)
            await eventually(lambda: figures()[0] >= limits.max_sessions)
            assert heard(await call(server.url, "weather")) == said("weather")
            assert sum(each.done() for each in uploads) == 6 and figures()[1]
        finally:
            for each in uploads:
                each.cancel()
            await asyncio.wait(uploads)
    await eventually(lambda: figures()[0] <= before and not figures()[1])
