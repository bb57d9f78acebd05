import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from auricle.client import irreversible, may_start
from auricle.speech import events as e
from auricle.speech.engines import Capabilities, Expectation, Word
from auricle.speech.errors import AuricleError
from auricle.speech.gate.downstream import NotStored, Stored
from auricle.speech.gate.gate import Gate
from auricle.speech.gate.policy import Policy
from auricle.speech.messages import Close, Commit, Expect, Playing
from auricle.speech.session import Connect, End
from tests.driver import Driver
from tests.recordings import spoken
from tests.stores import decision

POLICY = Policy(name="test-v1")
SPECULATIVE = Policy(name="test-v1", actions={"look_up": "reversible", "order": "irreversible"})


def say(driver, text, confidence=0.9, word_confidence=0.9):
    words = tuple(Word(word, 0, 0, word_confidence) for word in text.split())
    driver.speak("yes", 1).answer(*driver.take("early"), text, confidence=confidence, words=words)
    return driver


def verdicts(driver):
    return [(each.verdict, *(reason.check for reason in each.reasons)) for each in driver.unstored]


@pytest.mark.parametrize(
    ("text", "confidences", "expected"),
    [
        ("Send it today.", (0.9, 0.9), ("commit",)),
        ("Send it.", (0.3, 0.9), ("confirm", "confidence")),
        ("Send it.", (None, None), ("confirm", "confidence")),
        ("Send it.", (0.05, 0.9), ("reject", "confidence")),
        ("Pay $50.", (0.9, 0.9), ("commit",)),
        ("Pay $50.", (0.9, 0.6), ("confirm", "entity")),
        ("转两百块", (0.9, None), ("commit",)),
        ("转两百块", (0.6, None), ("confirm", "entity")),
        ("It is info@example.com.", (1, 1), ("confirm", "entity")),
    ],
)
def test_confidence_and_entity_rules(text, confidences, expected):
    assert verdicts(say(Driver(policy=POLICY), text, *confidences)) == [expected]


def test_missing_frames_and_a_lost_utterance_before_need_confirmation():
    driver = Driver(policy=POLICY)
    frames = driver.frames("weather", 1)
    driver.send(frames[:50] + frames[52:]).answer(*driver.take("early"), confidence=1)
    driver.speak("yes", 1).wait(60_000)
    say(say(driver, "Go on."), "Go on.")
    assert verdicts(driver) == [("confirm", "frames"), ("confirm", "order"), ("commit",)]


@pytest.mark.parametrize("between", ["", "Mm-hmm."], ids=["a cough", "a backchannel"])
def test_what_is_no_turn_does_not_make_up_for_a_lost_utterance(between):
    driver = Driver(policy=POLICY).speak("yes", 1)
    driver.wait(60_000)
    driver.give(Playing(state="started"))
    say(say(say(driver, between), "Go ahead."), "Thanks.")
    assert verdicts(driver)[-2:] == [("confirm", "order"), ("commit",)]


def answer_all(driver):
    for job in driver.take("early", "final"):
        driver.answer(job, "I want to pay.", confidence=1)
    return driver


def mute(driver, ms=700):
    driver.send([replace(frame, capture_ts_ms=frame.capture_ts_ms + ms) for frame in driver.frames(1)])


ENDINGS = {
    "shutdown": (lambda driver: driver.give(End("shutdown")), "close"),
    "hang-up": (lambda driver: driver.give(End("requested")), "close"),
    "close": (lambda driver: driver.give(Close()), "close"),
    "no more frames": (lambda driver: driver.wait(2_000), "idle"),
    "mute": (mute, "silence"),
}


@pytest.mark.parametrize("how", ENDINGS)
def test_a_turn_that_is_cut_in_mid_speech_is_held_and_says_why(how):
    end, end_reason = ENDINGS[how]
    end(driver := Driver(policy=POLICY).speak(spoken("amount")[:24_000]))
    assert verdicts(answer_all(driver)) == [("confirm", "cut")]
    assert (driver.unstored[0].end_reason, driver.of(e.Final)[0].cut_off) == (end_reason, True)


@pytest.mark.parametrize("how", ENDINGS)
def test_after_a_pause_only_the_server_cuts_a_turn(how):
    driver = Driver(policy=POLICY).speak("amount")
    while driver.session.tracks[0].detector.silent_ms < 250:
        driver.speak(0.02)
    ENDINGS[how][0](driver)
    assert verdicts(answer_all(driver)) == [("confirm", "cut") if how == "shutdown" else ("commit",)]


def test_the_clients_commit_is_no_cut():
    driver = Driver(policy=POLICY).speak(spoken("amount")[:24_000])
    driver.give(Commit())
    assert verdicts(answer_all(driver)) == [("commit",)] and driver.unstored[0].end_reason == "commit"


def test_both_parts_of_a_turn_over_the_length_limit_are_held():
    driver = Driver(policy=POLICY, vad={"max_segment_ms": 3_000})
    answer_all(driver.speak(spoken("story")[:64_000], 1.5))
    assert verdicts(say(driver, "Yes.")) == [("confirm", "cut"), ("confirm", "cut"), ("commit",)]
    assert [each.end_reason for each in driver.unstored] == ["max_length", "silence", "silence"]


def test_the_rest_of_a_turn_is_held_after_a_mute_too():
    driver = Driver(policy=POLICY).speak(spoken("amount")[:24_000])
    driver.wait(3_000)
    rest = driver.frames(np.array(spoken("amount")[24_000:]), 1)
    driver.send([replace(frame, capture_ts_ms=frame.capture_ts_ms + 3_000) for frame in rest])
    assert verdicts(answer_all(driver)) == [("confirm", "cut")] * 2


@pytest.mark.parametrize(
    ("text", "fields", "checks"),
    [
        ("4155550132", {"length": 10}, ()),
        ("It's 415, um, 555-0132, thanks.", {"length": 10}, ()),
        ("415550132", {"length": 10}, ("length",)),
        ("41555550132", {"length": 10}, ("length",)),
        ("Four.", {"length": 10}, ("length",)),
        ("幺三八二六五四九八七", {"length": 11}, ("length",)),
        ("One moment, please.", {"length": 10}, ()),
        ("4111111111111111", {"length": 16}, ()),
        ("4111111111111112", {"length": 16}, ("check_digit",)),
        ("4111111111111112", {"length": 16, "card": False}, ()),
        ("30569309025905", {"card": True}, ("check_digit",)),
        ("30569309025905", {}, ()),
        ("3782 822463 10005", None, ()),
        ("4111, 1111, 1111, 1112.", None, ("check_digit",)),
        ("My card is 3056 930902 5905.", None, ("check_digit",)),
    ],
)
def test_a_number_of_the_wrong_length_or_with_a_wrong_check_digit_is_held(text, fields, checks):
    driver = Driver(policy=POLICY, capabilities=Capabilities(expectations=True, word_timestamps=True))
    if fields is not None:
        driver.give(Expect(kind="digits", **fields))
    say(driver, text).speak(3)
    assert verdicts(driver) == [("confirm" if checks else "commit", *checks)]


def test_a_repeated_stale_or_overtaking_final_is_rejected():
    driver = say(say(Driver(), "First."), "Second.")
    starts, (first, second) = driver.of(e.SpeechStarted), driver.of(e.Final)

    def checks(*finals, epoch=0):
        gate = Gate(POLICY, "session", None)
        *_, last = (gate.observe(event, epoch, now=0) for event in (*starts, *finals))
        return last.verdict, [reason.check for reason in last.reasons]

    assert checks(first, second) == ("commit", [])
    assert checks(first, first) == ("reject", ["unique", "order"])
    assert checks(first, epoch=1) == ("reject", ["epoch"])
    assert checks(second) == ("reject", ["order"])


def test_a_decision_is_announced_only_once_stored():
    driver = say(Driver(policy=POLICY).speak(1), "Go.").close()
    (pending,) = driver.unstored
    assert not driver.of(e.Committed | e.Closed)
    driver.give(Stored(pending))
    assert [event.type for event in driver.events[-2:]] == ["gate.committed", "session.closed"]


def test_a_decision_that_cannot_be_stored_is_an_error_and_no_commit():
    driver = say(Driver(policy=POLICY), "Go.")
    driver.give(NotStored(driver.unstored[0]))
    assert [event.code for event in driver.of(e.Committed | e.Error)] == ["store_unavailable"]


@pytest.mark.parametrize(
    ("state", "text", "expected"),
    [
        ("started", "Mm-hmm.", ("reject", "backchannel")),
        ("started", "嗯嗯。", ("reject", "backchannel")),
        ("started", "your order, is", ("reject", "echo")),
        ("started", "Okay.", ("commit",)),
        ("started", "Is my order here?", ("commit",)),
        ("finished", "Mm-hmm.", ("commit",)),
    ],
)
def test_echoes_and_backchannels_over_the_agent_are_no_turns(state, text, expected):
    driver = Driver(policy=POLICY)
    driver.give(Playing(state=state, recent_text="Your order is ready."))
    assert verdicts(say(driver, text)) == [expected]


@pytest.mark.parametrize(
    ("played", "text", "expected"),
    [
        ("Say yes to confirm.", "Yes.", ("commit",)),
        ("yes to confirm, or", "Yes.", ("commit",)),
        ("确认请说是", "是。", ("commit",)),
        ("Say yes to confirm.", "Say yes.", ("reject", "echo")),
        ("Yes, your order", "Yes.", ("reject", "echo")),
        ("ready. No problem", "No.", ("reject", "echo")),
    ],
)
def test_an_answer_that_the_question_names_is_no_echo(played, text, expected):
    driver = Driver(policy=POLICY)
    driver.give(Playing(state="started", recent_text=played))
    assert verdicts(say(driver, text)) == [expected]


def test_work_on_a_caption_is_cancelled_when_it_is_withdrawn_rewritten_or_rejected():
    driver = Driver(policy=SPECULATIVE).speak("yes", 0.4)
    driver.answer(*driver.take("early"), "Book")
    driver.speak("weather").answer(*driver.take("partial"), "Book a fight")
    driver.speak(1).answer(*driver.take("early"), "Book a flight.", confidence=0)
    driver.give(Stored(driver.unstored[0]))
    assert [cancel.text for cancel in driver.of(e.CancelWork)] == ["Book", "Book a fight", "Book a flight."]


def test_work_on_a_caption_that_holds_is_not_cancelled():
    driver = Driver(policy=SPECULATIVE).speak("weather")
    driver.answer(*driver.take("partial"), "Book a")
    driver.speak(1).answer(*driver.take("early"), "Book a flight.", confidence=1)
    driver.give(Stored(driver.unstored[0]))
    assert driver.of(e.Committed) and not driver.of(e.CancelWork)


def test_an_expectation_outlasts_a_cough_and_is_used_up_by_an_answer():
    driver, expected = Driver(capabilities=Capabilities(expectations=True)), []
    driver.give(Expect(kind="digits"))
    for text in ("", "7", "Thanks."):
        (job,) = driver.speak("yes", 1).take("early")
        driver.answer(job, text)
        driver.speak(3)  # More digits might follow.
        expected.append(job.request.expect)
    assert expected == [Expectation("digits"), Expectation("digits"), None]


def test_only_a_commit_can_set_off_an_irreversible_action():
    order, held = irreversible(lambda commit: commit.text), decision("a", e.Held)
    assert order(decision("a")) == held.text
    with pytest.raises(TypeError, match="needs a commit, not Held"):
        order(held)
    allowed = [may_start(action, held, SPECULATIVE.actions) for action in ("look_up", "order", "unlisted")]
    assert allowed == [True, False, False]


def test_a_type_checker_refuses_an_irreversible_action_on_a_partial(tmp_path):
    root = Path(__file__).parents[3]
    (tmp_path / "auricle").mkdir()
    for folder in ("client", "speech"):
        (tmp_path / "auricle" / folder).symlink_to(root / folder)
    (tmp_path / "agent.py").write_text("""from auricle.client import events, irreversible
@irreversible
def order(commit: events.Committed) -> None: ...
def act(commit: events.Committed, partial: events.Partial) -> None:
    order(commit)
    order(partial)
""")
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable, "agent.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "agent.py:6:" in report and "1 error," in report


def test_a_policy_file_is_checked_and_cannot_change_under_its_name(tmp_path):
    path, example = (
        tmp_path / "policy.toml",
        (Path(__file__).parents[3] / "examples/shop-policy.toml").read_text(),
    )
    path.write_text(example)
    assert Policy.load(path, tmp_path).needs("amount") == 0.9
    for text, named in (
        (example.replace("0.9", "0.5"), "other content"),
        (example + 'pay = "maybe"', "actions.pay"),
    ):
        path.write_text(text)
        with pytest.raises(AuricleError, match=named):
            Policy.load(path, tmp_path)


def test_a_reconnect_cuts_the_servers_reply_so_later_speech_is_not_over_it():
    driver = Driver(policy=POLICY, reply_rate_hz=16_000)
    driver.give(Playing(state="started"))
    driver.give(Connect())
    assert [event.state for event in driver.of(e.Playback)] == ["started", "cut"]
    assert verdicts(say(driver, "Hmm.")) == [("commit",)]


def answered(text, **fields):
    engine = Capabilities(languages=frozenset({"en", "es", "zh"}), confidence=True)
    driver = Driver(capabilities=engine, policy=POLICY).speak("yes", 1)
    driver.answer(*driver.take("early"), text, confidence=0.95, **fields)
    return driver.speak(3)


@pytest.mark.parametrize(
    ("text", "second", "is_held"),
    [
        ("Pay $50.", "Pay fifty dollars", False),
        ("Pay $50.", "Play $50.", False),
        ("It is 2, 3.", "It is 23.", False),
        ("Yes, please.", "Yeah please", False),
        ("Pay $50.", "Pay $15.", True),
        ("Pay $1.50.", "Pay $150.", True),
        ("Pay $50.", "Pay €50.", True),
        ("See you Monday.", "See you Sunday.", True),
        ("See you Monday.", "See you one day.", True),
        ("No.", "Now.", True),
        ("I can pay.", "I can't pay.", True),
        ("Yes.", "Less.", True),
    ],
)
def test_two_readings_that_differ_in_a_key_fact_are_held_and_both_offered(text, second, is_held):
    (decision,) = answered(text, second_opinion=second).unstored
    assert [reason.check for reason in decision.reasons] == ["second_opinion"] * is_held
    assert not is_held or (decision.text, decision.alternative.text) == (text, second)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"unheard_ms": 300}, ("commit",)),
        ({"unheard_ms": 1_500}, ("confirm", "coverage")),
        ({"language": "zh"}, ("commit",)),
        ({"language": "en-US"}, ("commit",)),
        ({"language": "es"}, ("confirm", "language")),
    ],
)
def test_missing_speech_and_a_language_that_is_not_allowed_are_held(fields, expected):
    assert verdicts(answered("Hola.", **fields)) == [expected]


@pytest.mark.parametrize("word_confidence", [0.9, 0.6])
def test_the_gate_sees_words_that_the_client_did_not_ask_for(word_confidence):
    plain = say(
        Driver(policy=POLICY, transcription={"word_timestamps": False}), "Pay $50.", 0.9, word_confidence
    )
    assert verdicts(plain) == verdicts(say(Driver(policy=POLICY), "Pay $50.", 0.9, word_confidence))
    assert (plain.of(e.Final)[0].words, plain.unstored[0].entities[0].confidence) == (None, word_confidence)
