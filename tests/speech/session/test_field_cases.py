"""What callers really do, through the whole machine with the real VAD and a real model."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from auricle.speech import events as e
from auricle.speech.contract import Framer
from auricle.speech.messages import Commit, Expect
from auricle.speech.session import Connect
from benchmarks.corpus import error_rate
from tests.driver import SESSION_ID, Driver, said
from tests.encoding import encode_raw, opus_packets
from tests.recordings import CLIPS, corpus, scene, spoken

FINALS_ONLY = {"partials": False}


@pytest.fixture
def caller(base_engine):
    return lambda **fields: Driver(base_engine, **{"transcription": FINALS_ONLY} | fields)


def test_partials_come_while_the_caller_talks_then_one_final_with_true_word_times(base_engine):
    driver = Driver(base_engine).speak(2, "story", 1)
    partials, (final,) = driver.of(e.Partial), driver.of(e.Final)
    assert len(partials) >= 8
    assert partials[0].end_ms < 2_700 and len(partials[-1].stable_text.split()) > 15
    assert driver.heard == said("story")
    assert (final.language, final.speaker, final.missing_ms) == ("en", None, 0)
    assert 0.7 < final.confidence <= 1
    assert (final.words[0].start_ms, final.words[-1].end_ms) == pytest.approx((2_000, 9_000), abs=300)


@pytest.mark.parametrize(
    ("codec", "rate", "channels"),
    [
        ("pcm_s16le", 44_100, 2),
        ("pcm_s16be", 11_025, 1),
        ("pcm_f32le", 96_000, 2),
        ("mulaw", 8_000, 1),
        ("alaw", 8_000, 1),
        ("opus", 16_000, 1),
        ("opus", 48_000, 2),
    ],
)
def test_every_codec_gives_the_same_words(caller, codec, rate, channels):
    driver = caller(codec=codec, sample_rate_hz=rate, channels=channels)
    audio = np.stack([scene(0.5, "weather", 1, rate=rate)] * channels, axis=1)
    payloads = opus_packets(audio, rate) if codec == "opus" else [encode_raw(audio, codec)]
    driver.send([frame for payload in payloads for frame in driver.framer.frames(payload)]).close()
    assert (driver.heard, driver.of(e.Error)) == (said("weather"), [])


def test_mulaw_works_with_the_other_vad_weights(caller):
    driver = caller(codec="mulaw", sample_rate_hz=8_000, vad={"weights": "silero-vad"})
    assert driver.speak(0.5, "weather", 1).heard == said("weather")


@pytest.mark.parametrize("right", [0, -1], ids=["dead channel", "opposite phase"])
def test_speech_survives_odd_stereo(caller, right):
    driver, audio = caller(channels=2), scene(0.5, "weather", 1)
    driver.send(list(driver.framer.frames(encode_raw(np.stack([audio, right * audio], axis=1)))))
    assert driver.heard == said("weather")


def test_channels_and_tracks_are_transcribed_apart(caller):
    left, right = scene("weather", 3)[:64_000], scene(0.5, "delivery", 3)[:64_000]
    split = caller(channels=2, tracks=("caller", "agent"), split_channels=True)
    split.send(list(split.framer.frames(encode_raw(np.stack([left, right], axis=1)))))
    tracks = caller(tracks=("caller", "agent"))
    framed = [
        Framer(tracks.contract, SESSION_ID, n).frames(encode_raw(a)) for n, a in enumerate([left, right])
    ]
    tracks.send([frame for pair in zip(*framed, strict=True) for frame in pair], batch=10)
    for driver in (split, tracks):
        assert [final.track for final in driver.of(e.Final)] == ["caller", "agent"]
        assert driver.heard == said("weather", "delivery")


@pytest.mark.parametrize("profile", ["near-field", "manual"])
@pytest.mark.parametrize("changes", [{"languages": ["en"]}, {"languages": ["zh"], "hotwords": ["声网"]}])
def test_an_open_microphone_gives_no_text(caller, profile, changes):
    driver = caller(vad_profile=profile, transcription=changes)
    driver.speak(np.random.default_rng(0).normal(0, 0.01, 160_000).astype(np.float32), 3).give(Commit())
    assert not driver.of(e.Caption | e.Final)
    assert driver.of(e.EmptyCommit | e.Cancelled)


def test_real_noise_that_trips_the_vad_ends_without_text(caller):
    noises = [clip for clip in corpus("noise") if not clip.labels.get("may_contain_voices")]
    drivers = [caller().speak(clip.audio()[:160_000], 1).close() for clip in noises]
    assert all(len(driver.of(e.SpeechStarted)) == len(driver.endings) for driver in drivers)
    assert sum(bool(driver.of(e.Cancelled)) for driver in drivers) >= 3
    assert sum(bool(driver.heard) for driver in drivers) <= 1


def test_a_commit_just_after_the_vad_closed_the_turn_invents_nothing(caller):
    driver = caller().speak("weather", 0.7)
    driver.give(Commit())
    assert driver.speak(1).heard == said("weather")
    assert (len(driver.endings), len(driver.of(e.EmptyCommit))) == (1, 1)


def test_under_manual_commits_only_the_commit_ends_the_turn(caller):
    driver = caller(vad_profile="manual").speak("weather", 3, "delivery")
    driver.wait(30_000)
    assert driver.endings == []
    driver.give(Commit())
    assert driver.heard == [" ".join(said("weather", "delivery"))]


@pytest.mark.parametrize(("name", "gain"), [("yes", 1), ("seven", 1), ("sixes", 1), ("weather", 0.003)])
def test_short_repeated_and_quiet_words_are_kept_as_said(caller, name, gain):
    assert caller().speak(5, gain * spoken(name), 2.5).heard == said(name)


def test_the_first_word_is_there_at_the_very_start_and_right_after_a_pause(caller):
    assert caller().speak("weather", 0.65, "delivery", 1).heard == said("weather", "delivery")


def test_a_stream_that_closes_mid_word_gives_its_last_words_then_closes(caller):
    driver = caller().speak(spoken("delivery")[:-1_600]).close()
    assert driver.heard == said("delivery")
    assert [event.type for event in driver.events[-2:]] == ["transcript.final", "session.closed"]


def test_a_mute_ends_the_turn_by_the_clock_and_later_times_stay_true(caller):
    driver = caller().speak("weather")
    driver.wait(1_200)
    assert [final.end_reason for final in driver.of(e.Final)] == ["idle"]
    driver.send(list(driver.framer.frames(encode_raw(scene("delivery", 1)), capture_ts_ms=7_200_000)))
    assert driver.heard == said("weather", "delivery")
    assert driver.of(e.Final)[1].words[0].start_ms == pytest.approx(7_200_000, abs=300)


def test_a_number_dictated_with_pauses_is_one_turn_under_dictation(caller):
    parts = ("seven", 1.2, "sixes", 1.5, "seven", 2.5)
    assert len(caller().speak(*parts).heard) > 1
    dictating = caller(vad_profile="dictation")
    dictating.give(Expect(kind="digits"))  # Left to write numerals, whisper-base may drop one of the sixes.
    assert [text.replace(" ", "") for text in dictating.speak(*parts).heard] == ["76667"]


def test_a_minute_of_speech_with_no_pause_loses_and_doubles_no_word(caller):
    names = ["story", "weather", "delivery"] * 5
    driver = caller(vad={"max_segment_ms": 11_000}).speak(
        *(part for name in names for part in (name, 0.05)), 1
    )
    assert len(driver.heard) >= 6
    assert len(" ".join(driver.heard).split()) == len(" ".join(said(*names)).split())
    assert error_rate([" ".join(CLIPS[name].text for name in names)], [" ".join(driver.heard)], "en") < 3


def test_long_silence_takes_no_memory_and_leaves_the_vad_alert(caller):
    driver, minute = caller(frame_duration_ms=1_000), bytes(60 * 32_000)

    def memory_after(minutes):
        for _ in range(minutes):
            driver.send(list(driver.framer.frames(minute)), batch=1)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    before, after = memory_after(2), memory_after(30)
    tracemalloc.stop()
    assert after - before < 50_000
    assert driver.speak("yes", 1).heard == said("yes")


def test_audio_lost_between_utterances_is_reported_and_later_times_stay_true(caller):
    driver = caller()
    frames = driver.frames("yes", 5, "weather", 1)
    driver.send(frames[:75]).give(Connect())
    driver.send(frames[225:])
    assert [(g.start_ms, g.duration_ms, g.missing_frames) for g in driver.of(e.AudioGap)] == [
        (1_500, 3_000, 150)
    ]
    assert driver.heard == said("yes", "weather")
    assert driver.of(e.Final)[1].words[0].start_ms == pytest.approx(5_511, abs=300)


def test_a_small_loss_inside_an_utterance_is_on_its_final_and_a_large_one_needs_a_replay(caller):
    frames = caller().frames("story", 1)
    assert [final.missing_ms for final in caller().send(frames[:100] + frames[103:]).of(e.Final)] == [60]
    torn = caller().send(frames[:100] + frames[200:])
    assert torn.endings == ["segment.replay_required"] * 2
    assert "old man" in torn.of(e.ReplayRequired)[0].heard


def test_a_packet_that_is_not_opus_is_named(caller):
    driver = caller(codec="opus", sample_rate_hz=48_000)
    (frame,) = driver.framer.frames(b"\xff" * 3)
    driver.send([frame, replace(frame, sequence_no=1, payload=b"")])
    assert ["not one Opus packet" in error.message for error in driver.of(e.Error)] == [True, True]


def test_real_chinese_and_english_in_one_session_each_keep_their_language(base_engine):
    chinese, english = corpus("mandarin")[::20], corpus("telephone")[:4]
    clips = [clip for pair in zip(chinese, english, strict=True) for clip in pair]
    driver = Driver(base_engine, vad={"silence_ms": 1_200})
    driver.speak(*(part for clip in clips for part in (clip.audio(), 2)))
    finals = driver.of(e.Final)
    assert [final.language for final in finals] == ["zh", "en"] * 4
    assert error_rate([clip.text for clip in chinese], [final.text for final in finals[::2]], "zh") < 35
    assert not any("\ufffd" in event.text for event in driver.of(e.Caption | e.Final))


def test_real_english_with_a_chinese_accent_is_rarely_taken_for_chinese_and_never_echoes_our_prompt(caller):
    calls = [caller().speak(clip.audio(), 1).of(e.Final) for clip in corpus("accented_en")[1::2]]
    assert sum(any(final.language == "zh" for final in call) for call in calls) <= 0.12 * len(calls)
    finals = [final for call in calls for final in call]
    assert not any("普通话" in final.text or "标点" in final.text for final in finals)
