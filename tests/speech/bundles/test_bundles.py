import gzip
import json
import shutil
import wave
from datetime import date
from pathlib import Path

import pytest
from typer.testing import CliRunner

from auricle.cli import app
from auricle.speech.bundles import archive, timeline
from auricle.speech.bundles.archive import Archive, Bundle, recorded_model
from auricle.speech.bundles.audio import export_audio
from auricle.speech.bundles.journal import Journal
from auricle.speech.bundles.rehear import rehear
from auricle.speech.bundles.replay import replay
from auricle.speech.errors import AuricleError
from auricle.speech.gate.downstream import Stored
from auricle.speech.gate.policy import Policy
from auricle.speech.messages import Configure, Dtmf
from auricle.speech.profiles.choice import Pair, Steering
from auricle.speech.session import Connect, Frames
from tests.driver import LIBRARY, SESSION_ID, Driver
from tests.encoding import opus_packets
from tests.recordings import MODEL, spoken

DAY = date(2027, 1, 2)
FORMAT_1 = Path(__file__).with_name("format_1")


def record(uri, engine, keep_audio=True):
    """An eventful call, in three parts."""
    driver = Driver(engine, policy=Policy(name="test-v1"))
    driver.journal = Journal(driver.start, driver.session, "trace", keep_audio=keep_audio)
    bundle = Archive(uri).new_bundle(DAY, SESSION_ID, 0)
    frames = driver.frames(0.5, "weather", 0.8, "delivery", 1)
    driver.send(frames[:10] + frames[14:100])
    bundle.write(0, driver.journal.cut()())
    driver.give(Connect())
    driver.give(Frames(frames[:1]))
    driver.give(Dtmf(digit="1"))
    driver.send(frames[100:])
    while driver.unstored:
        driver.give(Stored(driver.unstored.pop(0)))
    bundle.write(1, driver.journal.cut()())
    driver.give(Configure(vad_profile="no-such"))
    driver.give(Steering(safe=True))
    driver.close()
    bundle.write(2, driver.journal.cut()())
    return Path(bundle.uri) if isinstance(uri, Path) else bundle.uri


@pytest.fixture(scope="module")
def originals(tmp_path_factory, base_engine):
    return {keep: record(tmp_path_factory.mktemp("bundles"), base_engine, keep) for keep in (True, False)}


@pytest.fixture
def heard(originals, tmp_path):
    return Path(shutil.copytree(originals[True], tmp_path / "heard"))


@pytest.fixture
def deaf(originals, tmp_path):
    return Path(shutil.copytree(originals[False], tmp_path / "deaf"))


def edit(bundle, number, change):
    path = bundle / f"{number:06}.json.gz"
    part = json.loads(gzip.decompress(path.read_bytes()))
    change(part)
    path.write_bytes(gzip.compress(json.dumps(part).encode()))


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def test_a_bundle_has_the_fields_profiles_and_hashes_and_audio_only_if_asked(heard, deaf):
    with_audio, without = (timeline.summary(Bundle(each)) for each in (heard, deaf))
    assert with_audio["audio_sha256"] == without["audio_sha256"]
    assert (len(without["frame_ranges"]), len(without["final_events"]), len(without["turn_events"])) == (
        2,
        2,
        4,
    )
    assert without["partial_events"] and without["client_clock_offset_ms"] is not None
    assert without["head"]["profiles"]["vad"]["silence_ms"] == 500
    assert len(without["head"]["start"]["engine"]["model_sha256"]) == len(without["head"]["vad_sha256"]) == 64
    rows = (
        row
        for part in Bundle(deaf).parts()
        for _, kind, rows in part.journal
        if kind == "frames"
        for row in rows
    )
    assert {type(row[5]) for row in rows} == {int}


def test_a_bundle_and_each_of_its_finals_name_the_model(deaf):
    whole, shown = timeline.summary(Bundle(deaf)), run("bundles", "show", deaf).stdout
    assert [each["model"] for each in (whole["head"]["start"]["engine"], *whole["final_events"])] == [
        MODEL
    ] * 3
    assert " ".join(shown.split()).count(f"by {MODEL}") == 2


def test_recognizing_again_takes_the_recorded_model_but_not_an_engines_class_for_one(deaf):
    assert recorded_model([deaf]) == MODEL
    edit(deaf, 0, lambda part: part["head"]["start"]["engine"].update(model="custom_engine:KeypadEngine"))
    assert recorded_model([deaf]) is None


def test_replay_reproduces_every_event_and_exits_0(heard, deaf):
    result = run("replay", heard.parent)
    assert result.exit_code == 0 and "2 of 2 bundles agree" in result.stdout
    assert replay(heard).events == replay(deaf).events > 15


@pytest.mark.parametrize("which", ["heard", "deaf"])
@pytest.mark.parametrize(
    "change",
    [
        lambda part: part["final_events"][0].update(text="Sell everything."),
        lambda part: part["final_events"].pop(),
        lambda part: part["other_events"][1].update(digit="2"),
        lambda part: part["journal"].remove([each for each in part["journal"] if each[1] == "frames"][9]),
    ],
    ids=["text", "missing final", "key", "missing frames"],
)
def test_a_difference_is_shown_and_exits_1(request, which, change):
    edit(bundle := request.getfixturevalue(which), 1, change)
    result = run("replay", bundle)
    assert result.exit_code == 1 and "differs" in result.stdout


def test_a_changed_field_is_shown_with_both_values(heard):
    edit(heard, 1, lambda part: part["final_events"][0].update(text="Sell everything."))
    (difference,) = replay(heard).differences
    assert "text\n  - 'Sell everything.'\n  + '" in difference and "weather" in difference


def test_a_crash_leaves_it_readable_but_other_damage_is_named_and_stops_only_that_bundle(heard, deaf):
    (last := heard / "000002.json.gz").write_bytes(last.read_bytes()[:50])
    report = replay(heard)
    assert (
        not report.differences and ["torn" in report.notes[0], "ends before" in report.notes[1]] == [True] * 2
    )
    (deaf / "000001.json.gz").unlink()
    result = run("replay", heard.parent)
    assert result.exit_code == 1 and "Part 1 is missing" in result.output and "1 of 2" in result.stdout
    edit(heard, 0, lambda part: part.update(format=2))
    with pytest.raises(AuricleError, match="format 2"):
        replay(heard)


def test_recognizing_again_shows_only_what_would_change(heard, deaf, base_engine):
    same = rehear(heard, base_engine, Pair())
    assert (same.finals, same.changes, same.changed_words) == ((2, 2), [], 0) and same.words > 8
    (change,) = rehear(heard, base_engine, Pair.given(LIBRARY, "dictation", None)).changes
    assert [said.is_new for said in change] == [False, False, True]
    with pytest.raises(AuricleError, match="audio was not kept"):
        rehear(deaf, base_engine, Pair())


def test_the_timeline_and_the_audio_can_be_read(heard, tmp_path):
    assert "transcript.final main-1" in run("bundles", "show", heard).stdout
    run("bundles", "audio", heard, tmp_path / "call.wav")
    with wave.open(str(tmp_path / "call.wav")) as wav:
        assert abs(wav.getnframes() - len(spoken("weather")) - len(spoken("delivery")) - 2.3 * 16_000) < 600


def test_a_telephone_call_is_exported_at_the_rate_that_chooses_its_profile(tmp_path):
    driver = Driver(codec="mulaw", sample_rate_hz=8_000)
    driver.journal = Journal(driver.start, driver.session, "trace", keep_audio=True)
    bundle = Archive(str(tmp_path)).new_bundle(DAY, SESSION_ID, 0)
    bundle.write(0, driver.speak(1, "yes", 1).journal.cut()())
    export_audio(bundle, tmp_path / "call.wav", 0)
    with wave.open(str(tmp_path / "call.wav")) as wav:
        assert LIBRARY.pair(None, None, wav.getframerate()).vad == driver.session.profiles.vad
        assert wav.getnframes() == pytest.approx(16_000 + len(spoken("yes", 8_000)), abs=400)


def test_opus_without_audio_keeps_its_timeline(tmp_path):
    driver = Driver(codec="opus", sample_rate_hz=48_000)
    driver.journal = Journal(driver.start, driver.session, "trace", keep_audio=False)
    frames = [
        frame
        for packet in opus_packets(spoken("weather", 48_000), 48_000)
        for frame in driver.framer.frames(packet)
    ]
    driver.send(frames[:20] + frames[25:])
    (bundle := Bundle(tmp_path / "day" / "opus")).write(0, driver.journal.cut()())
    assert "audio.gap" in [event.type for event in driver.events] and not replay(bundle.uri).differences


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_deletion_and_retention_remove_bundles_and_nothing_else(tmp_path, scheme):
    store = Archive(f"{scheme}{tmp_path}")
    days = [(DAY, "ab", 0), (DAY.replace(day=3), "ab", 1), (DAY, "cd", 0), (DAY.replace(day=3), "ef", 0)]
    bundles = [store.new_bundle(day, 16 * name, recoveries) for day, name, recoveries in days]
    for bundle in (*bundles, Bundle(f"{store.uri}/{DAY}/kept-for-an-audit")):
        bundle.write(0, b"")
    assert store.delete("AB" * 16) == 2 and not bundles[0].write(1, b"")
    assert store.prune(before=DAY.replace(day=3)) == 1
    assert [Path(uri).name for uri in store.bundles()] == ["kept-for-an-audit", "ef" * 16]
    with pytest.raises(AuricleError, match="32 hexadecimal"):
        store.delete("..")


def test_recording_leaves_room_on_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "RESERVED_DISK_BYTES", 2**60)
    with pytest.raises(AuricleError, match="disk are free"):
        Archive(tmp_path).new_bundle(DAY, SESSION_ID, 0).write(0, b"")


def test_a_bundle_written_in_format_1_opens_whole():
    report = replay(FORMAT_1)
    assert not report.differences and not report.notes
    assert "weather" in timeline.summary(Bundle(FORMAT_1))["final_events"][0]["text"]
