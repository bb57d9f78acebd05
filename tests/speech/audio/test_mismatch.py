from dataclasses import replace

import numpy as np
import pytest

from auricle.speech.events import AudioGap, Closed, Error
from tests.driver import Driver, said
from tests.encoding import encode_file, encode_raw
from tests.recordings import corpus, spoken


def errors(audio, **declared):
    driver = Driver(**declared)
    return driver.send(list(driver.framer.frames(audio))).close().of(Error)


@pytest.mark.parametrize(
    ("codec", "rate", "channels", "named"),
    [
        ("pcm_s16le", 48_000, 2, "pcm_s16le at 48000 Hz stereo"),
        ("pcm_s16le", 48_000, 1, "pcm_s16le at 48000 Hz mono"),
        ("pcm_s16le", 16_000, 2, "pcm_s16le at 16000 Hz stereo"),
        ("pcm_f32le", 16_000, 1, "pcm_f32le at 16000 Hz mono"),
        ("pcm_s16be", 16_000, 1, "pcm_s16be at 16000 Hz mono"),
    ],
)
def test_audio_in_another_format_than_declared_is_named_by_its_sound(codec, rate, channels, named):
    (error,) = errors(encode_raw(np.repeat(spoken("story", rate), channels), codec))
    assert error.code == "format_mismatch"
    assert f"more likely {named}" in error.message


def test_a_frame_too_large_for_its_duration_names_the_formats_that_fit():
    driver = Driver()
    driver.send([replace(frame, payload=frame.payload * 6) for frame in driver.frames(1)])
    assert "pcm_s16le at 48000 Hz stereo" in driver.of(Error)[0].message
    assert driver.of(Error)[-1].fatal
    assert driver.of(Closed)[0].reason == "error"


def test_a_wav_header_ends_the_session_and_is_read_out():
    (error,) = errors(encode_file(spoken("yes"), 44_100, "wav", "pcm_s16le"))
    assert error.fatal
    assert "WAV header" in error.message and "44100 Hz" in error.message


def test_integers_declared_as_floats_are_named():
    assert "pcm_s16le" in errors(encode_raw(spoken("weather")), codec="pcm_f32le")[0].message


@pytest.mark.parametrize(
    ("payload", "named"), [(np.full(320, np.nan, "<f4").tobytes(), "NaN"), (bytes(1279), "whole samples")]
)
def test_one_bad_frame_costs_only_itself(base_engine, payload, named):
    driver = Driver(base_engine, codec="pcm_f32le")
    frames = driver.frames(0.5, "weather", 1)
    frames[60] = replace(frames[60], payload=payload)
    driver.send(frames)
    (error,) = driver.of(Error)
    assert "Frame 60" in error.message and named in error.message and not error.fatal
    assert [(gap.start_ms, gap.duration_ms) for gap in driver.of(AudioGap)] == [(1200, 20)]
    assert driver.heard == said("weather")


@pytest.mark.parametrize("name", ["meetings", "telephone", "mandarin"])
def test_real_speech_in_its_true_format_raises_no_alarm(name):
    assert not [error for clip in corpus(name)[::3] for error in errors(encode_raw(clip.audio()))]
