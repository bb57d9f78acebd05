from dataclasses import replace

import pytest

from auricle.speech import events as e
from auricle.speech.engines import Expectation, Transcript
from auricle.speech.errors import AuricleError
from auricle.speech.messages import Expect, parse_control
from auricle.speech.turns.dictation import Dictation
from tests.driver import EVERYTHING, Driver

USUAL_MS = 500
TEN_DIGITS = Expectation("digits", length=10)
PROFILES = ["telephone-v2", "semantic-telephone-v2"]


def wait(text, expect=None):
    return Dictation(None, expect).wait_ms(Transcript(text), USUAL_MS)


def caller(profile="telephone-v2", **expect):
    driver = Driver(capabilities=replace(EVERYTHING, expectations=True), vad_profile=profile)
    if expect:
        driver.give(Expect(**expect))
    return driver


def dictate(driver, *texts, pause_s=0.9):
    """Each text is that of the whole turn so far."""
    for text in texts:
        driver.answer(driver.speak("sixes", 0.3).take("early")[-1], text, completeness=0.9)
        driver.speak(pause_s - 0.3)
    return [final.text for final in driver.of(e.Final)]


@pytest.mark.parametrize(
    "text",
    [
        "My number is 415.",
        "Four one five, five five five.",
        "4111 1111 1111",
        "幺三八",
        "My email is John.",
        "John dot Smith.",
        "It's john.smith at",
        "John at Gmail.",
        "john@example",
        "john at example dot co dot",
        "J-O-H-N.",
        "我的邮箱是 john",
    ],
)
def test_an_unfinished_number_or_address_waits_longer_than_a_sentence(text):
    assert wait(text) == 2_000


@pytest.mark.parametrize(
    "text",
    [
        "Send me the report.",
        "It costs $250.",
        "Seven.",
        "415-555-0132.",
        "4111 1111 1111 1111",
        "My email is john@example.com.",
        "John dot Smith at example dot com.",
        "I saw it on example dot com.",
        "Send me an email.",
        "I am at home.",
    ],
)
def test_anything_else_does_not(text):
    assert wait(text) == USUAL_MS


def test_a_length_is_waited_for_and_ends_the_turn_once_it_is_reached():
    short = ("", "4", "415555013", "41555501322", "Sure.", "For one time.", "Let me see, it is 415.")
    assert {wait(text, TEN_DIGITS) for text in short} == {3_000}
    assert wait("4155550132", TEN_DIGITS) == wait("It's 415, um, 555-0132.", TEN_DIGITS) == 256
    assert (
        wait("I do not have it.", TEN_DIGITS) == wait("4155550132, thank you very much.", TEN_DIGITS) == 500
    )
    assert wait("7", Expectation("digits", length=1)) == 256


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("expect", [{}, {"kind": "digits"}, {"kind": "digits", "length": 10}])
def test_groups_of_digits_are_one_turn(profile, expect):
    assert dictate(caller(profile, **expect), "415", "415555", "4155550132", pause_s=1.2) == ["4155550132"]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_complete_number_ends_sooner_than_a_sentence(profile):
    driver = caller(profile, kind="digits", length=6)
    dictate(driver, "415", "415555")
    (final,) = driver.of(e.Final)
    assert final.timing.vad_wait_ms < 450 and final.expected == Expectation("digits", length=6)


def test_the_wait_does_not_depend_on_a_quick_engine():
    expecting = caller(kind="digits", length=10).speak("sixes", 1.5, "sixes", 1.5)
    captioned = caller().speak("sixes")
    captioned.answer(captioned.take("partial")[-1], "Four, one")
    assert not expecting.of(e.SpeechStopped) and not captioned.speak(1.5).of(e.SpeechStopped)
    assert expecting.speak(2).of(e.SpeechStopped) and captioned.speak(1).of(e.SpeechStopped)


def test_groups_that_come_in_one_burst_are_one_turn():
    driver = caller(kind="digits", length=10)
    driver.send(driver.frames("sixes", 1, "sixes", 4), batch=1_000, realtime=False)
    assert len(driver.of(e.SpeechStopped)) == 1


def test_a_client_that_sends_no_silence_may_pause_between_groups_too():
    driver = caller(kind="digits", length=10)
    dictate(driver, "415", pause_s=0.4)
    driver.wait(2_000)
    assert not driver.of(e.SpeechStopped)
    driver.wait(2_000)
    assert [final.end_reason for final in driver.of(e.Final)] == ["idle"]


def test_the_turn_after_the_number_has_the_usual_wait():
    driver = caller(kind="digits", length=3)
    assert dictate(driver, "415", "Thanks a lot.") == ["415", "Thanks a lot."]


@pytest.mark.parametrize("fields", ['"kind": "yes_no", "length": 2', '"kind": "digits", "length": 0'])
def test_a_length_that_makes_no_sense_is_refused(fields):
    with pytest.raises(AuricleError, match="length"):
        parse_control(f'{{"type": "turn.expect", {fields}}}')
