import numpy as np
import pytest
from typer.testing import CliRunner

from auricle.cli import app
from auricle.speech.clips.checks import agree, check_voice
from auricle.speech.clips.clip import to_pcm
from auricle.speech.settings import Settings
from tests.recordings import CLIPS, silence, spoken
from tests.speech.clips.making import recorded, write


def warnings_about(folder, audio):
    return check_voice(Settings(clips=write(folder, {"a.pcm": to_pcm(audio), "a.txt": CLIPS["story"].text})))


def test_good_audio_passes_even_at_full_scale(tmp_path):
    assert warnings_about(tmp_path, spoken("story") / np.abs(spoken("story")).max()) == []


@pytest.mark.parametrize(
    ("make", "warning"),
    [
        (lambda: spoken("story", 48_000), "more likely pcm_s16le at 48000 Hz"),
        (lambda: spoken("story").repeat(2), "stereo"),
        (lambda: spoken("story", 8_000), "rate is likely lower"),
        (lambda: spoken("story") * 6, "clipping"),
        (lambda: silence(2), "silent"),
    ],
)
def test_audio_that_would_sound_wrong_gets_a_warning(tmp_path, make, warning):
    [found] = warnings_about(tmp_path, make())
    assert warning in found


@pytest.mark.parametrize(
    ("transcript", "heard", "agreed"),
    [
        ("Your total is $42.", "your total is forty-two dollars", True),
        ("Your total is $42.", "Your total is $52.", False),
        ("Six six six.", "666", True),
        ("Welcome to Auricle.", "Welcome to Oracle!", True),
        ("Yes.", "No.", False),
        ("Yes.", "", False),
        ("一共一百二十元。", "一共120元", True),
        ("一共一百二十元。", "一共130元", False),
        ("已经统一处理了", "已经同意处理了", True),
        ("欢迎光临本店", "歡迎光林本電", True),
        ("欢迎光临本店", "请稍后再试", False),
    ],
)
def test_a_transcript_may_differ_in_spelling_but_not_in_words_or_digits(transcript, heard, agreed):
    assert agree(transcript, heard) == agreed


def test_the_command_names_every_faulty_clip_and_no_other(tmp_path, base_engine, monkeypatch):
    monkeypatch.setattr(Settings, "load_engine", lambda _: base_engine)
    order = recorded("order")
    write(tmp_path, {"good.pcm": order.pcm, "good.txt": order.text})
    assert CliRunner().invoke(app, ["clips", "check", str(tmp_path)]).exit_code == 0
    wrong = {"three.pcm": order.pcm, "three.txt": order.text.replace("two", "3"), "lone.pcm": order.pcm}
    result = CliRunner().invoke(app, ["clips", "check", str(write(tmp_path, wrong))])
    error, warning = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (1, "Clips read: 2. Errors: 1. Warnings: 1.\n")
    assert "lone.txt, is missing" in error
    assert "three.pcm: The text is" in warning
