import numpy as np
import pytest

from auricle.speech.errors import AuricleError
from auricle.speech.evaluation.acoustics import in_telephone_band, resampled
from auricle.speech.profiles import VadProfile
from auricle.speech.turns.detector import TurnDetector
from tests.driver import LIBRARY
from tests.recordings import corpus, scene, spoken

NEAR_FIELD = LIBRARY.find(VadProfile, "near-field")
TELEPHONE = LIBRARY.find(VadProfile, "telephone")


def detect(audio, chunk=1_600, rate=16_000, profile=NEAR_FIELD, **changes):
    detector = TurnDetector(profile.derive(changes), rate, 30_000)
    signals = [
        s for start in range(0, len(audio), chunk) for s in detector.push(audio[start : start + chunk])
    ]
    return [signal for signal in signals + detector.close("close") if signal.kind != "grew"]


def kinds(signals):
    return [signal.kind for signal in signals]


def test_a_short_pause_keeps_the_turn_and_a_long_one_ends_it():
    signals = detect(scene(1, "weather", 0.42, "yes", 1, "no", 1))
    assert kinds(signals) == [
        "started",
        "paused",
        "resumed",
        "paused",
        "silence",
        "started",
        "paused",
        "silence",
    ]


def test_a_turn_has_its_padding_and_exactly_the_audio_it_says():
    audio = scene(1, "weather", 1)
    turn = detect(audio)[-1].turn
    assert turn.speech_start_ms == pytest.approx(1_000, abs=100)
    assert turn.speech_start_ms - turn.start_ms == NEAR_FIELD.prefix_padding_ms
    assert np.array_equal(turn.audio, audio[16 * turn.start_ms : 16 * turn.end_ms])


@pytest.mark.parametrize("profile", [NEAR_FIELD, TELEPHONE], ids=lambda profile: profile.name)
def test_turns_do_not_depend_on_how_the_audio_was_cut(profile):
    audio = scene(4, "weather", 0.7, "seven", 5, "no", 1)
    spans = [
        [(s.kind, s.turn.start_ms, s.turn.end_ms) for s in detect(audio, size, profile=profile)]
        for size in (77, 1600, 10**6)
    ]
    assert spans[0] == spans[1] == spans[2]


def test_a_faint_first_word_is_traced_back_to_but_not_across_a_silence():
    class Scripted:
        def score(self, windows, restore_bass):
            return [next(scores) for _ in windows]

    def start_ms(lead_in_ms):
        profile = NEAR_FIELD.derive({"lead_in_ms": lead_in_ms, "prefix_padding_ms": 0})
        detector = TurnDetector(profile, 16_000, 30_000, Scripted())
        (started, *_) = (s for _ in script for s in detector.push(np.zeros(512, np.float32)))
        return started.turn.start_ms

    script = [0.2] * 5 + [0] * 15 + [0.2] * 5 + [0] * 8 + [0.3] * 7 + [0.9] * 5
    for lead_in_ms, window in ((0, 40), (128, 36), (2_000, 20)):
        scores = iter(script)
        assert start_ms(lead_in_ms) == 32 * window


def test_a_turn_knows_its_longest_pause_and_the_next_one_starts_afresh():
    turns = [s.turn for s in detect(scene(1, "weather", 0.42, "yes", 1, "no", 1)) if s.kind == "silence"]
    assert [turn.longest_pause_ms > 250 for turn in turns] == [True, False]


def test_real_digits_are_heard_behind_a_telephone_lines_filter():
    digits = [in_telephone_band(resampled(clip.audio(), 16_000, 8_000)) for clip in corpus("digits")]
    calls = [np.pad(resampled(digit, 8_000, 16_000), 16_000) for digit in digits]

    def heard(**changes):
        return sum(bool(detect(call, profile=TELEPHONE, **changes)) for call in calls) / len(calls)

    assert heard() >= 0.97 > heard(restore_bass=False)


def test_a_sound_shorter_than_the_minimum_opens_no_turn():
    assert detect(scene(1, "no", 1), min_speech_ms=800) == []


def test_endless_speech_is_cut_where_it_is_quietest_and_no_sample_is_lost():
    audio = scene("weather", 0.16, "delivery", "story")
    turns = [s.turn for s in detect(audio, max_segment_ms=4_000) if s.kind in ("max_length", "close")]
    assert turns[0].end_ms == pytest.approx(len(spoken("weather")) / 16 + 80, abs=100)
    assert max(len(turn.audio) for turn in turns) <= 4 * 16_000
    assert np.array_equal(np.concatenate([turn.audio for turn in turns]), audio)


@pytest.mark.parametrize("rate", [8_000, 22_050, 24_000])
def test_it_works_at_whatever_rate_an_engine_declares(rate):
    turn = detect(scene(1, "weather", 1, rate=rate), rate=rate)[-1].turn
    assert (turn.speech_start_ms, turn.speech_end_ms) == pytest.approx((1_000, 3_200), abs=150)


def test_the_silero_vad_packages_weights_work_and_a_pin_is_checked():
    assert kinds(detect(scene(1, "weather", 1), weights="silero-vad")) == ["started", "paused", "silence"]
    with pytest.raises(AuricleError, match="pins weights_sha256 0000"):
        detect(scene(1), weights_sha256="0" * 64)


@pytest.mark.parametrize(
    ("quiet_s", "gain", "every"), [(20, 1, 3), (2, 0.05, 1)], ids=["after a long quiet", "quiet microphone"]
)
def test_real_single_digits_open_a_turn(quiet_s, gain, every):
    digits = [gain * clip.audio() for clip in corpus("digits")[::every]]
    audio = scene(*(part for digit in digits for part in (quiet_s, digit)), 1)
    signals = detect(audio, 16_000, profile=TELEPHONE)
    assert kinds(signals).count("silence") >= 0.95 * len(digits)
