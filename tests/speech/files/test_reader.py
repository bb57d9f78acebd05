import io

import numpy as np
import pytest

from auricle.speech.errors import AuricleError
from auricle.speech.files.reader import AudioFile
from tests.encoding import encode_file
from tests.recordings import CLIPS, spoken

STORY_S = len(spoken("story")) / 16_000
WAV = encode_file(spoken("story"), 16_000, "wav", "pcm_s16le")
DATA = WAV.index(b"data") + 4


def read(content):
    """The seconds of audio, and the damage reported."""
    file = AudioFile(io.BytesIO(content))
    *_, (start_ms, audio) = file.chunks()
    return (start_ms + file.contract.duration_ms(len(audio))) / 1000, file.damage


@pytest.mark.parametrize(
    ("container", "codec", "rate", "channels"),
    [
        ("wav", "pcm_s24le", 192_000, 1),
        ("wav", "pcm_mulaw", 8_000, 1),
        ("wav", "pcm_s16le", 48_000, 6),
        ("flac", "flac", 44_100, 2),
        ("mp3", "libmp3lame", 22_050, 1),
        ("mp4", "aac", 48_000, 2),
        ("ogg", "libopus", 48_000, 1),
        ("mpegts", "mp2", 32_000, 2),
    ],
)
def test_common_formats_are_read_whole(container, codec, rate, channels):
    audio = np.stack([spoken("story", rate)] * channels, axis=1)
    assert read(encode_file(audio, rate, container, codec)) == (pytest.approx(STORY_S, abs=0.1), [])


def test_a_browsers_webm_without_a_duration_is_read_whole():
    webm = encode_file(spoken("story", 48_000), 48_000, "webm", "libopus", live="1")
    assert AudioFile(io.BytesIO(webm)).duration_ms is None
    assert read(webm) == (pytest.approx(STORY_S, abs=0.1), [])


@pytest.mark.parametrize("length", [0, 1_000, 10**8, 2**32 - 1])
def test_a_wav_with_a_wrong_length_is_read_whole_and_reported(length):
    seconds, (damage,) = read(WAV[:DATA] + length.to_bytes(4, "little") + WAV[DATA + 4 :])
    assert seconds == pytest.approx(STORY_S) and "wrong length" in damage


def test_tags_after_a_wavs_audio_are_no_damage():
    assert read(WAV + b"LIST\x04\x00\x00\x00INFO") == (pytest.approx(STORY_S), [])


@pytest.mark.parametrize("tail", [b"", bytes(range(256)) * 80], ids=["cut off", "overwritten"])
def test_a_flac_damaged_near_its_end_gives_what_is_there_and_is_reported(tail):
    seconds, damage = read(CLIPS["story"].path.read_bytes()[:-20_480] + tail)
    assert 5 < seconds < STORY_S and damage


@pytest.mark.parametrize("content", [b"", b"Dear all,\n" * 500, bytes(50_000), WAV[:30]])
def test_what_is_not_audio_is_refused(content):
    with pytest.raises(AuricleError) as refusal:
        read(content)
    assert refusal.value.code == "not_audio"


def test_a_playlist_cannot_make_it_open_another_file(monkeypatch):
    monkeypatch.chdir(CLIPS["yes"].path.parent)
    with pytest.raises(AuricleError):
        read(b"ffconcat version 1.0\nfile yes.flac\n")
