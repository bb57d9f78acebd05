import json
import os
import shutil
import subprocess
import tomllib

import av
import numpy as np
import pytest

from benchmarks.corpus import units
from benchmarks.server import AURICLE
from tests.driver import said
from tests.encoding import encode_file
from tests.recordings import CLIPS, MODEL, scene

WEATHER, DELIVERY = CLIPS["weather"].path, CLIPS["delivery"].path


def auricle(*arguments, environment=None):
    environment = environment or os.environ | {"AURICLE_MODEL": MODEL}
    run = subprocess.run([AURICLE, *arguments], env=environment, capture_output=True, text=True, timeout=200)
    assert "Traceback" not in run.stderr
    return run


def lines(run):
    return [units(line) for line in run.stdout.splitlines()]


def test_transcribe_names_a_bad_file_and_goes_on_with_the_rest(tmp_path):
    (notes := tmp_path / "[notes].mp3").write_text("Not audio.")
    run = auricle("transcribe", WEATHER, notes, tmp_path / "absent.wav", DELIVERY)
    names, texts = zip(*(line.split(": ") for line in run.stdout.splitlines()), strict=True)
    assert (run.returncode, names) == (1, (str(WEATHER), str(DELIVERY)))
    assert [*map(units, texts)] == said("weather", "delivery")
    assert (
        "[notes].mp3: This is not an audio" in run.stderr and "absent.wav: The file cannot be" in run.stderr
    )


def test_json_has_times_words_and_the_damage(tmp_path):
    wav = encode_file(scene(3, "weather", 2, "delivery", 2), 16_000, "wav", "pcm_s16le")
    (path := tmp_path / "cut.wav").write_bytes(wav[:-20_000])
    run = auricle("transcribe", "--format", "json", "--language", "en-US", path)
    document = json.loads(run.stdout)
    assert [units(segment["text"]) for segment in document["segments"]] == said("weather", "delivery")
    assert document["segments"][0]["words"][0]["start_ms"] == pytest.approx(3_000, abs=200)
    assert {segment["model"] for segment in document["segments"]} == {MODEL}
    assert document["damage"][0] in run.stderr


def test_a_videos_subtitles_follow_the_videos_clock(tmp_path):
    with av.open(tmp_path / "film.mkv", "w") as film, av.open(WEATHER) as sound:
        picture = film.add_stream("mpeg4", 1, width=32, height=32)
        speech = film.add_stream("flac", 16_000, layout="mono")
        film.mux(
            picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))) + picture.encode()
        )
        for frame in sound.decode():
            frame.pts += 5 * 16_000
            film.mux(speech.encode(frame))
        film.mux(speech.encode())
    auricle("transcribe", "-f", "srt", "-o", tmp_path / "out", tmp_path / "film.mkv")
    number, span, text = (tmp_path / "out/film.srt").read_text().strip().splitlines()
    assert (number, [units(text)]) == ("1", said("weather"))
    assert "00:00:04,800" < span < "00:00:05,200"


def test_two_files_are_never_written_to_one(tmp_path):
    twin = shutil.copy(WEATHER, tmp_path / "weather.ogg")
    assert "would both be written" in auricle("transcribe", "-o", tmp_path, WEATHER, twin).stderr


def test_stream_prints_the_finals(server):
    run = auricle("stream", WEATHER, environment=server.environment)
    assert (run.returncode, lines(run)) == (0, said("weather"))


def test_stream_names_a_refusal(server):
    run = auricle("stream", "--vad-profile", "moon", WEATHER, environment=server.environment)
    assert run.returncode == 1 and "no VAD profile 'moon'" in run.stderr


def test_profiles_lists_and_shows():
    assert "far-field-v1" in auricle("profiles").stdout
    assert "silence_ms = 2000\n" in auricle("profiles", "dictation").stdout
    assert tomllib.loads(auricle("profiles", "telephone").stdout)["name"] == "telephone-v2"
    assert "--kind" in auricle("profiles", "safe").stderr
    assert "partials = false" in auricle("profiles", "safe", "--kind", "transcription").stdout
