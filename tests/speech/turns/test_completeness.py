from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.speech import events as e
from auricle.speech.engines import Expectation, Request, Transcript
from auricle.speech.entities.numerals import figures
from auricle.speech.messages import Expect
from auricle.speech.turns.completeness import WAITS, silence_wait_ms
from benchmarks.scenes import speech_span
from tests.driver import Driver
from tests.recordings import corpus, spoken

MEDIUM = WAITS["medium"]
DIGITS = Expectation("digits")


def wait(text, completeness=None, expect=None, eagerness="medium"):
    return silence_wait_ms(eagerness, Transcript(text, completeness=completeness), expect)


def test_a_caller_who_has_halted_in_this_turn_is_given_longer_unless_the_end_is_plain():
    def after_halting(completeness):
        return silence_wait_ms("medium", Transcript("I have none.", completeness=completeness), None, 400)

    assert after_halting(0.6) > wait("I have none.", 0.6) == MEDIUM.complete_ms == after_halting(0.8)


def caller(engine, **transcription):
    return Driver(engine, vad_profile="semantic", transcription={"partials": False} | transcription)


def test_the_wait_grows_with_doubt_up_to_a_limit():
    waits = [wait("Send me the report.", completeness) for completeness in (0.9, 0.55, 0.5, 0.4, 0.35, 0)]
    assert MEDIUM.complete_ms == waits[0] == waits[1] < waits[2] < waits[3] < waits[4]
    assert waits[4] == waits[5] == MEDIUM.doubtful_ms


@pytest.mark.parametrize(
    "text", ["Yes.", "no", "No, thank you.", "Okay...", "好的。", "不對", "嗯，对对对。"]
)
def test_a_reply_ends_at_once_whatever_the_engine_thinks(text):
    assert wait(text, 0.1) == MEDIUM.complete_ms


@pytest.mark.parametrize(
    "text", ["Send it to THE.", "I want, um...", "Yes, but", "I’d", "My name is", "因為。", "我的电话是。"]
)
def test_words_that_end_no_sentence_get_the_longest_wait_unless_the_engine_is_sure(text):
    assert wait(text, 0.3) == wait(text) == MEDIUM.unfinished_ms
    assert wait(text, 0.9) == MEDIUM.doubtful_ms


def test_words_that_may_end_a_sentence_only_add_doubt():
    assert wait("That is what I was looking for.", 0.95) < 2 * MEDIUM.complete_ms
    assert wait("I am looking for.", 0.5) == wait("我要那个。", 0.5) == MEDIUM.doubtful_ms
    assert wait("What is it for?", 0.6) == wait("I need to breathe.", 0.6) == MEDIUM.complete_ms


def test_an_engine_without_a_probability_is_judged_by_its_text():
    assert wait("send me the report") == wait("给我报告。") == MEDIUM.complete_ms
    assert wait("Send me…") == wait("给我报告，") == wait("send it to") == MEDIUM.doubtful_ms


@pytest.mark.parametrize(
    "text",
    [
        "415.",
        "Four, one.",
        "415-555",
        "four one five double five five",
        "My number is 415.",
        "It's 4 1 5.",
        "4111 1111 1111",
        "幺三八。",
        "我的手机号是１３８。",
        "138，1234，567。",
    ],
)
def test_part_of_a_number_waits_for_the_rest(text):
    assert wait(text, 0.9) == MEDIUM.dictation_ms


@pytest.mark.parametrize("text", ["415-555-0123.", "Call me on 07700 900123.", "一三八一二三四五六七八。"])
def test_a_whole_phone_number_does_not(text):
    assert wait(text, 0.1) == wait(text, 0.1, DIGITS) == MEDIUM.one_word_ms


@pytest.mark.parametrize("text", ["I was born in 1984.", "It costs $250.", "25.", "At 7:30.", "我排第一。"])
def test_other_numbers_are_not_dictation(text):
    assert wait(text, 0.9) == MEDIUM.complete_ms


@pytest.mark.parametrize("text", ["Seven.", "7", "七。", "Tuesday", ""])
def test_one_word_is_not_kept_waiting(text):
    assert wait(text, 0.1) == MEDIUM.one_word_ms


def test_expected_digits_may_go_on():
    assert MEDIUM.one_word_ms < wait("7", expect=DIGITS) < MEDIUM.doubtful_ms
    assert wait("It's 41.", 0.9, DIGITS) == MEDIUM.dictation_ms
    assert wait("For one time.", 0.3, DIGITS) == MEDIUM.dictation_ms
    assert wait("I have lost it.", 0.9, DIGITS) == MEDIUM.complete_ms


def test_an_expected_word_ends_at_once_unless_a_longer_one_starts_with_it():
    cities = Expectation("words", ("San José", "New York", "New York City", "7"))
    assert wait("san josé.", 0.1, cities) == wait("7.", 0.1, cities) == MEDIUM.complete_ms
    assert wait("New York.", 0.1, cities) == MEDIUM.doubtful_ms


@given(
    st.text() | st.text("0123456789一十百万点.,- $k") | st.sampled_from(["yes", "to the", "for", "415"]),
    st.none() | st.floats(0, 1),
    st.sampled_from([None, DIGITS, Expectation("words", ("", "a"))]),
)
def test_any_text_waits_within_openais_limits_and_longer_at_lower_eagerness(text, completeness, expect):
    high, medium, low = (wait(text, completeness, expect, each) for each in ("high", "medium", "low"))
    assert 0 < high <= medium <= low
    assert high <= 2_000 and medium <= 4_000 and low <= 8_000


def test_a_turn_ends_even_if_its_early_transcript_never_comes():
    driver = caller(None).speak("weather", MEDIUM.doubtful_ms / 1000 - 0.3)
    assert not driver.of(e.SpeechStopped)
    assert driver.speak(0.6).of(e.SpeechStopped)


def cut_short(name, words, engine):
    """The clip in two parts, the first with this many words."""
    audio = spoken(name)
    cut = engine.transcribe(Request(audio, word_timestamps=True)).words[words - 1].end_ms * 16
    return audio[:cut], audio[cut:]


@pytest.mark.parametrize(("name", "words"), [("delivery", 3), ("amount", 4)])
def test_a_hesitation_splits_a_sentence_only_without_semantics(base_engine, name, words):
    start, rest = cut_short(name, words, base_engine)
    driver = caller(base_engine).speak(start, 0.9, rest, 1)
    (final,) = driver.of(e.Final)
    assert final.timing.vad_wait_ms < 900  # Less than the hesitation that it sat out.
    assert len(Driver().speak(start, 0.9, rest, 1).of(e.SpeechStopped)) == 2


def test_a_partial_has_no_completeness_and_a_long_turn_that_of_its_end(base_engine):
    start, _ = cut_short("delivery", 3, base_engine)
    request = Request(np.concatenate([spoken("story"), np.zeros(48_000, np.float32), start]))
    assert base_engine.transcribe(request).completeness < MEDIUM.sure
    assert base_engine.transcribe(replace(request, audio=start, partial=True)).completeness is None


@pytest.mark.parametrize("expect", [None, "digits"])
def test_digits_spoken_with_pauses_are_one_turn(base_engine, expect):
    driver = caller(base_engine)
    driver.give(Expect(kind=expect))
    (final,) = driver.speak("sixes", 1.5, "seven", 1.5, "seven", 2.5).of(e.Final)
    assert figures(final.text.lower()) == "66677"


def test_a_chinese_mobile_number_is_one_turn_that_ends_soon_after_its_last_digit():
    driver = caller(None)
    for text in ("幺三八。", "138，2654。", "138-2654-9873。"):
        driver.answer(*driver.speak("sixes", 0.3).take("early")[-1:], text, completeness=0.9)
        driver.speak(1.2)
    assert [final.text for final in driver.of(e.Final)] == ["138-2654-9873。"]


def test_a_spoken_yes_or_digit_is_answered_soon(base_engine):
    yes, seven = caller(base_engine).speak("yes", 1, "seven", 1.5).of(e.Final)
    assert yes.timing.vad_wait_ms < 400 and seven.timing.vad_wait_ms < 1_000


def test_real_unfinished_mandarin_waits_longer_than_complete(base_engine):
    waits = {"complete": [], "incomplete": []}
    for clip in corpus("turn_zh"):
        if clip.labels["turn"] in waits:
            early = base_engine.transcribe(Request(clip.audio(), languages=("zh",)))
            waits[clip.labels["turn"]].append(silence_wait_ms("medium", early, None))
    assert max(waits["complete"]) < 1_000 < min(waits["incomplete"])


def test_real_mandarin_digits_spoken_with_pauses_are_one_turn(base_engine):
    audio = next(clip.audio() for clip in corpus("mandarin") if clip.text.startswith("二零零三"))
    known = Request(audio, languages=("zh",), known_text="二零零三年六本木")
    digits = audio[: base_engine.transcribe(known).words[3].end_ms * 16]
    digits = digits[speech_span(digits)[0] :]
    driver = caller(base_engine, languages="zh").speak(digits, 1.2, digits, 1.2, digits, 2.5)
    assert len(driver.of(e.SpeechStopped)) == 1
