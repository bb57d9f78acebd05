import pytest

from auricle.speech.clips.loader import Inventory, load_library
from auricle.speech.errors import AuricleError
from auricle.speech.settings import Settings
from tests.encoding import encode_file
from tests.recordings import spoken
from tests.speech.clips.making import recorded, write

YES = recorded("yes")
WAV = encode_file(spoken("yes"), 16_000, "wav", "pcm_s16le")


def test_a_version_1_library_opens_as_people_save_it(tmp_path):
    stereo = spoken("yes", 44_100)[:, None].repeat(2, axis=1)
    manifest = 'version = 1\r\ndefault = "YES"\r\nfallback = "digits/七"\r\nfillers = ["Café"]\r\n'
    files = {
        "Yes.WAV": WAV,
        "yes.TXT": "\ufeffYes,\r\nplease.\r\n",
        "digits/七.mp3": encode_file(stereo, 44_100, "mp3", "libmp3lame"),
        "digits/七.txt": "七".encode("utf-16"),
        "cafe\u0301.pcm": YES.pcm,
        "cafe\u0301.txt": "[door bell]",
        "Clips.toml": f'\ufeff{manifest}[[rules]]\r\nphrases = ["okay"]\r\nclip = "yes"\r\n',
        "._Yes.WAV": b"\0",
        "README.txt": "About these clips.",
    }
    clips = load_library(Settings(clips=write(tmp_path, files)))
    assert sorted(clips) == ["café", "digits/七", "yes"]
    assert (clips.default.text, clips.default.pcm_at(16_000)) == ("Yes, please.", YES.pcm)
    assert clips.fallback.text == "七"
    assert len(clips.fallback.pcm_at(16_000)) == pytest.approx(len(YES.pcm), rel=0.1)
    assert (clips.next_filler().is_speech, clips.answer("Okay.")) == (False, clips.default)


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"a.pcm": b""}, "a.pcm: The audio is empty"),
        ({"a.pcm": YES.pcm + b"\0"}, "a.pcm: The audio has an odd length"),
        ({"a.pcm": bytes((5 << 20) + 2)}, "a.pcm: The file is larger"),
        ({"a.pcm": WAV}, "a.pcm: This is a WAV file"),
        ({"a.wav": b"Not audio."}, "a.wav: This is not an audio"),
        ({"a.wav": WAV[:-4_000]}, "a.wav: The file is damaged"),
        ({"a.wav": WAV, "A.pcm": YES.pcm}, "has the same name"),
        ({"a.wav": WAV, "b.wav": WAV}, "b.txt, is missing"),
        ({"a.wav": WAV, "b.voc": WAV, "b.txt": "b"}, "b.voc: Recordings end in"),
        ({"a.wav": WAV, "a.txt": "你好".encode("gbk")}, "a.txt: The text is not UTF-8"),
        ({"a.wav": WAV, "a.txt": "\ufeff\r\n"}, "a.txt: The transcript is empty"),
        ({"a.wav": WAV, "clips.toml": "version = 2"}, "version: Input should be 1"),
        ({"a.wav": WAV, "clips.toml": "version = 1\nfiller = []"}, "filler: Extra inputs"),
        ({"a.wav": WAV, "clips.toml": "version = 1\ndefault = '../a'"}, "no clip named '../a'"),
        ({}, "It has 0 recordings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_refused_by_name(tmp_path, files, fault):
    with pytest.raises(AuricleError, match=fault):
        load_library(Settings(clips=write(tmp_path, {"a.txt": "Yes."} | files)))


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100])
@pytest.mark.parametrize("tag", ["0", "4"])
def test_an_mp3_is_not_taken_for_raw_audio_with_or_without_a_tag(tmp_path, rate, tag):
    mp3 = encode_file(spoken("yes", rate), rate, "mp3", "libmp3lame", id3v2_version=tag)
    [error] = Inventory.at(write(tmp_path, {"a.pcm": mp3}) / "a.pcm", "Yes.").errors
    assert "MP3 file" in error


def test_raw_audio_that_starts_like_an_mp3_frame_is_accepted(tmp_path):
    assert not Inventory.at(
        write(tmp_path, {"a.pcm": b"\xff\xfb\x90\x00" + YES.pcm}) / "a.pcm", "Yes."
    ).errors


def test_the_custom_audio_variables_give_the_default_clip(tmp_path, monkeypatch):
    monkeypatch.setenv("CUSTOM_AUDIO_PCM_PATH", str(write(tmp_path, {"a.bin": YES.pcm}) / "a.bin"))
    monkeypatch.setenv("ALLOW_DEMO_TONE", "true")
    with pytest.raises(AuricleError, match="CUSTOM_AUDIO_TRANSCRIPT"):
        load_library(Settings.load())
    monkeypatch.setenv("CUSTOM_AUDIO_TRANSCRIPT", "是的。")
    default = load_library(Settings.load()).default
    assert (default.text, default.pcm) == ("是的。", YES.pcm)


def test_the_demo_tone_is_off_by_default_and_never_claims_to_be_speech():
    assert not load_library(Settings())
    settings = Settings(allow_demo_tone=True, custom_audio_transcript="Hello.")
    assert load_library(settings).default.text == "[demo tone]"
