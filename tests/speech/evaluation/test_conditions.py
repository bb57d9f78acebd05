"""The layers on real audio, through the real session machine and VAD."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from auricle.speech.contract import Frame
from auricle.speech.errors import AuricleError
from auricle.speech.evaluation.acoustics import in_room
from auricle.speech.evaluation.conditions import Conditions, plan
from auricle.speech.evaluation.manifest import read_manifests
from auricle.speech.evaluation.metrics import Sheet
from auricle.speech.evaluation.rehearsal import Rehearse
from auricle.speech.evaluation.scene import build_scene
from auricle.speech.evaluation.trial import Setup, Trial
from auricle.speech.evaluation.tuning import hold_out
from auricle.speech.evaluation.wire import send
from auricle.speech.events import Closed
from auricle.speech.profiles import Library, VadProfile
from tests.driver import LIBRARY
from tests.encoding import encode_file

RECORDINGS = read_manifests([Path(__file__).parents[2] / "data"])
SENTENCES = RECORDINGS[:3]


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noise")
    hum = np.random.default_rng(0).normal(0, 0.01, 44_100)
    (folder / "hum.WAV").write_bytes(encode_file(hum, 44_100, "wav", "pcm_s16le"))
    return folder


def scene(recordings=SENTENCES, **layers):
    conditions = Conditions(**layers)
    return build_scene(plan(recordings, conditions)[0], conditions, 2_500)


def trial(**layers):
    conditions = Conditions(join=3, **layers)
    return Trial(Setup(LIBRARY), conditions, 2_500), plan(SENTENCES, conditions)[0]


def test_noise_is_mixed_at_the_ratio_asked_and_by_the_seed(noise):
    clean, noisy = scene(), scene(noise=noise, snr_db=15)
    start, end = (round(16 * ms) for ms in clean.truth.utterances[0])
    ratio = clean.audio[start:end].std() / (noisy.audio - clean.audio).std()
    assert 20 * np.log10(ratio) == pytest.approx(15, abs=0.3)
    assert np.array_equal(noisy.audio, scene(noise=noise, snr_db=15).audio)
    assert not np.array_equal(noisy.audio, scene(noise=noise, snr_db=15, seed=1).audio)


def test_a_room_is_a_convolution_that_keeps_the_direct_sound_in_place():
    audio = np.random.default_rng(0).normal(size=300_000).astype(np.float32)
    expected = np.convolve(audio, [0.8, 0, 0.6])[: len(audio)]
    assert np.allclose(in_room(audio, np.array([0, 0, 4, 0, 3], np.float32)), expected, atol=1e-4)


def test_packets_are_lost_at_the_rate_asked():
    quiet = replace(scene(), audio=np.zeros(16_000 * 400, np.float32))
    arrived = sum(
        isinstance(each, Frame) for _, each in send(quiet, Conditions(loss_percent=10), "").arrivals
    )
    assert arrived / 20_000 == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("codec", ["mulaw", "alaw", "opus"])
def test_a_call_gets_the_telephone_profile_and_keeps_its_times(codec):
    play, script = trial(codec=codec)
    case = play(script, None)
    assert case.profiles.vad.name.startswith("telephone")
    assert case.sheet.counts["missed_utterance_rate"] == case.sheet.counts["clipped_utterance_rate"] == (0, 3)
    assert all(400 < wait < 800 for wait in case.sheet.times["end_of_utterance_wait_ms"])


def test_jitter_and_reconnects_reach_the_session_and_lose_nothing():
    play, script = trial(jitter_ms=15, reconnect_every_s=3)
    events = play.play(send(build_scene(script, play.conditions, 2_500), play.conditions, script.name), None)
    (closed,) = (event for _, event in events if isinstance(event, Closed))
    stats = closed.stats["main"]
    assert closed.epoch >= 4 and stats.reordered_frames and stats.dropped_frames and not stats.missing_frames
    counts = play(script, None).sheet.counts
    assert counts["stale_epoch_rate"][0] == 0 < counts["stale_epoch_rate"][1]
    assert counts["missed_utterance_rate"] == counts["split_utterance_rate"] == (0, 3)


def test_other_voices_are_added_only_where_the_truth_says():
    clean, talked_over = scene(), scene(interruption_db=20, double_talk_db=10)
    changed = np.abs(talked_over.audio - clean.audio) > 1e-6
    assert [overlap.kind for overlap in talked_over.truth.overlaps] == ["interruption", "double_talk"]
    for overlap in talked_over.truth.overlaps:
        stretch = changed[round(16 * overlap.span[0]) : round(16 * overlap.span[1]) + 1]
        assert stretch.mean() > 0.9
        stretch[:] = False
    assert not changed.any()


def test_labelled_turns_give_interruptions_and_double_talk():
    meeting = replace(RECORDINGS[3], speech=((0, 5),), turns=((0, 3, "A"), (1, 1.5, "B"), (2.5, 5, "B")))
    truth = scene([meeting]).truth
    assert [(each.kind, each.survivor) for each in truth.overlaps] == [
        ("double_talk", (1_500, 4_500)),
        ("interruption", (4_000, 6_500)),
    ]
    assert not truth.estimated


def test_a_bad_recording_is_left_out_of_its_session():
    missing, in_ms = replace(RECORDINGS[0], audio=Path("gone")), replace(RECORDINGS[1], speech=((0, 900),))
    built = scene([missing, in_ms, RECORDINGS[2]], join=3)
    messages = " ".join(problem.message for problem in built.problems)
    assert "gone: The file cannot be opened" in messages and "Labels are in seconds" in messages
    assert len(built.truth.utterances) == 1


def test_a_bad_noise_stops_the_run_before_it_starts(tmp_path):
    (tmp_path / "rain.wav").write_text("no audio")
    with pytest.raises(AuricleError, match=r"rain\.wav"):
        plan(SENTENCES, Conditions(noise=tmp_path))


def test_a_rehearsal_cuts_as_the_session_does(noise):
    """The meter rounds to hundredths, which changes nothing at a threshold halfway between two."""
    play, script = trial(noise=noise, codec="mulaw")
    hasty = VadProfile(
        name="hasty-v1", silence_ms=300, prefix_padding_ms=0, threshold=0.895, hysteresis=0, restore_bass=True
    )
    real = replace(play, setup=Setup(Library([*LIBRARY, hasty]), hasty.name))(script, None).sheet
    Rehearse(play)(script, None).score(sheet := Sheet(), hasty)
    assert min(real.times["front_end_clipping_ms"]) > 0
    assert sheet.times["front_end_clipping_ms"] == real.times["front_end_clipping_ms"]
    waits = real.times["end_of_utterance_wait_ms"]
    assert sheet.times["end_of_utterance_wait_ms"] == pytest.approx(
        waits, abs=60
    )  # The resampler holds some.


def test_no_speaker_is_on_both_sides_of_the_hold_out():
    recordings = [replace(each, speaker=str(at // 2)) for at, each in enumerate(RECORDINGS[:8])]
    seen, unseen = hold_out(recordings, 0.5, Conditions())
    assert len(seen) == len(unseen) == 4
    assert not {each.speaker for each in seen} & {each.speaker for each in unseen}
