import json

import pytest

from auricle.speech.errors import AuricleError
from auricle.speech.evaluation.manifest import read_manifests, read_sounds
from auricle.speech.evaluation.recording import TO_THE_END, Said

CLEAN = 'audio,text,language\nclips/a.wav,"Yes, please.",en\nclips/b.wav,你好,zh\n'


@pytest.fixture
def read(tmp_path):
    def read(files, path=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_manifests([tmp_path / (next(iter(files)) if path is None else path)])

    return read


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Calls, March;;\n\nAudio ; TEXT;Language;\n"
        "clips\\a.wav;Yes, please.;English;\n;;;\nclips/b.wav;你好 ;zh-CN;",
        "sep=\t\npath\tsentence\tlocale\nclips/a.wav\tYes, please.\ten_US\nclips/b.wav\t你好\tZH\n",
        ',"File Name",transcript,lang\n0,clips/a.wav, "Yes, please.",en\n1,clips/b.wav,你好,zh\n',
        lines(
            {"audio_filepath": "clips/a.wav", "text": "Yes, please.", "lang": "en", "duration": 1},
            {"audio": "clips/b.wav", "Text": "你好", "language": "zh", "file": "other.wav"},
        ),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, tmp_path, saved):
    assert [(each.audio, each.said, each.speech) for each in read({"calls.csv": saved})] == [
        (tmp_path / "clips/a.wav", (Said("Yes, please.", "en"),), None),
        (tmp_path / "clips/b.wav", (Said("你好", "zh"),), None),
    ]


def test_noise_has_no_speech_and_a_missing_label_is_unknown(read):
    rows = lines(
        {"audio": "a", "text": ""},
        {"audio": "b", "text": None},
        {"audio": "c", "text": "", "speech": [], "may_contain_voices": True},
        {"audio": "d", "turns": [[2, 4, "B"], [0, 3, "A"], [5, 6, "A"]]},
    )
    assert [each.speech for each in read({"set/manifest.jsonl": rows}, "set")] == [
        (),
        None,
        None,
        ((0, 4), (5, 6)),
    ]
    assert [each.speech for each in read({"a.csv": 'audio,text,speech\na,,\nb,,[]\nc,,"[[1,2]]"'})] == [
        None,
        (),
        ((1, 2),),
    ]


def test_timed_rows_about_one_file_are_one_recording(read):
    (call,) = read({"a.csv": "audio;start;end;text;speaker\nc.wav;1:02,5;1:04;Bye;B\nc.wav;0,5;2;Hi;A"})
    assert [(said.text, said.span) for said in call.said] == [("Hi", (0.5, 2)), ("Bye", (62.5, 64))]
    assert call.turns == ((0.5, 2, "A"), (62.5, 64, "B"))


def test_a_kaldi_folder_is_read_with_and_without_segments(read, tmp_path):
    (whole,) = read({"k/wav.scp": "r1 my call.wav\n", "k/text": "r1\tHELLO THERE\n"}, "k")
    assert (whole.name, whole.audio, whole.said) == (
        "k/r1",
        tmp_path / "k/my call.wav",
        (Said("HELLO THERE"),),
    )
    (cut,) = read({"k/segments": "u2 r1 3 -1\nu1 r1 0.5 2\n", "k/text": "u1 HELLO\nu2 THERE\n"}, "k")
    assert [(said.text, said.span) for said in cut.said] == [("HELLO", (0.5, 2)), ("THERE", (3, TO_THE_END))]


def test_a_command_in_wav_scp_is_refused_and_not_run(read, tmp_path):
    with pytest.raises(AuricleError, match="line 1 is a command"):
        read({"wav.scp": f"r1 touch {tmp_path}/ran | \n"})
    assert not (tmp_path / "ran").exists()


def test_a_librispeech_folder_is_read_at_any_depth(read, tmp_path):
    (clip,) = read({"dev/19/198/19-198.trans.txt": "19-198-0001 CHAPTER ONE\n"}, "dev")
    assert (clip.audio, clip.speaker) == (tmp_path / "dev/19/198/19-198-0001.flac", "19")
    assert clip.said == (Said("CHAPTER ONE"),)


def test_manifests_keep_apart_although_their_folders_are_named_alike(read, tmp_path):
    read({"en/test/manifest.csv": CLEAN, "zh/test/manifest.csv": CLEAN})
    recordings = read_manifests([tmp_path / "en/test", tmp_path / "zh/test", tmp_path / "zh/test"])
    assert len({each.name for each in recordings}) == len(recordings) == 4


def test_noise_with_voices_is_not_layered_on(read, tmp_path):
    read({"manifest.jsonl": lines({"audio": "rain"}, {"audio": "cafe", "may_contain_voices": True})})
    assert [each.id for each in read_sounds(tmp_path)] == ["rain"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "audio,text\na.wav,Yes, please"}, "line 2 has a cell under no heading"),
        ({"a.csv": 'audio,text\na.wav,"Yes\nb.wav,No'}, "quote left open"),
        ({"a.csv": "clip,text\na.wav,Yes"}, "no header with a column named audio"),
        ({"a.csv": "audio,text,Text\na.wav,Yes,No"}, "two columns"),
        ({"a.csv": "audio,text\n"}, "lists no recordings"),
        ({"a.csv": CLEAN.encode("gbk")}, "save it as CSV UTF-8"),
        ({"a.csv": "audio,start,end\na.wav,3,2"}, "line 2: it ends at 2 s"),
        ({"a.jsonl": '{"audio": "a"}\n{"audio": '}, "line 2 is not JSON"),
        ({"a.csv": "audio,start,end\na.wav,,2"}, "line 2 has an end but no start"),
        ({"a.jsonl": '{"text": "a"}'}, "line 1: audio: Field required"),
        ({"a.jsonl": '{"audio": "a", "speech": [[2, 1]]}'}, "speech.0: it ends at 1 s"),
        ({"wav.scp": "r1 a.wav", "segments": "u1 r2 0 1"}, "segments, line 1 should hold"),
        ({"wav.scp": "r1 a.wav", "text": "u1 HELLO"}, "segments file missing"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_place_and_cause(read, files, cause):
    with pytest.raises(AuricleError, match=cause):
        read(files)


def test_turns_with_text_on_two_channels_are_a_recording_for_each_party(read):
    turns = [
        {"channel": 0, "start_s": 1, "end_s": 2, "text": "Hello"},
        {"channel": 1, "start_s": 1.5, "end_s": 3, "text": "Hi"},
        {"channel": 0, "start_s": 4, "end_s": 5, "text": "[noise]"},
    ]
    agent, caller = read({"m.jsonl": lines({"audio": "a.wav", "text": "Hello Hi", "turns": turns})})
    assert (agent.channel, agent.speech, agent.said) == (0, ((1, 2),), (Said("Hello", span=(1, 2)),))
    assert (caller.id, caller.said) == ("a#1", (Said("Hi", span=(1.5, 3)),))
