import numpy as np
import pytest

from auricle.speech.clips import Clip, pause, splice
from auricle.speech.clips.wording import spell_numbers
from auricle.speech.engines import Word
from auricle.speech.errors import AuricleError
from tests.speech.clips.making import library, tone


@pytest.mark.parametrize(
    ("written", "language", "said"),
    [
        ("0 7 13 40 115", "en", "zero seven thirteen forty one hundred fifteen"),
        ("2,000,341", "en", "two million three hundred forty one"),
        (
            "$1.05, $12.5, $3.00.",
            "en",
            "one dollar and five cents, twelve dollars and fifty cents, three dollars.",
        ),
        ("$0.125", "en", "zero point one two five dollars"),
        ("-2.5% or 3-4", "en", "minus two point five percent or three-four"),
        ("007 5550123", "en", "zero zero seven five five five zero one two three"),
        ("gate B12", "en", "gate B twelve"),
        ("共¥1,005.50", "zh", "共一千零五点五元"),
        ("-3度，15%", "zh", "负三度，百分之十五"),
        ("13800138000", "zh", "一三八零零一三八零零零"),
    ],
)
def test_numbers_are_spelled_as_they_are_said(written, language, said):
    assert spell_numbers(written, language) == said


def test_a_clip_is_found_by_its_text_however_that_is_written():
    clips = library({"wait": "It's 2 minutes.", "欢迎": "欢迎光临。"})
    assert clips.say("it’s TWO minutes") is clips["Wait"]
    assert clips.say("歡迎光臨！") is clips["欢迎"]


def test_an_amount_is_spliced_from_the_fewest_clips():
    words = ["Your total is", "total", "your", "is", "forty", "Two.", "dollars"]
    clips = library(dict(zip("abcdefg", words, strict=True)))
    said = clips.say("Your total is $42.")
    assert said.text == "Your total is forty two dollars."
    assert said.pcm == splice([clips[name] for name in "aefg"]).pcm


def test_bare_digits_are_read_in_the_language_that_the_library_has():
    clips = library({"1": "一", "2": "二", "10": "十", "100": "百"})
    assert clips.say("120").text == "一百二十"
    assert clips.say("1，2").pcm == splice([clips["1"], pause(150), clips["2"]]).pcm


@pytest.mark.parametrize("text", ["five six", "€5", "-5", "5%", "", "five " * 201, "9" * 6_000])
def test_a_text_is_said_in_full_or_not_at_all(text):
    with pytest.raises(AuricleError, match="No clips in the library say"):
        library({"5": "five"}).say(text)


def test_the_first_rule_with_a_whole_phrase_answers():
    rules = [{"phrases": ["opening hours", "几点"], "clip": "hours"}, {"phrases": ["hi"], "clip": "hello"}]
    clips = library({"hours": "Nine to five.", "hello": "Hello."}, rules=rules)
    assert clips.answer("Hi, your Opening-Hours?") is clips.answer("你們幾點開門") is clips["hours"]
    assert clips.answer("oh, hi!") is clips["hello"]
    assert clips.answer("this and that") is None


def test_a_splice_has_no_step_larger_than_its_parts_have():
    parts = [tone("a", 200, 0.1025), tone("b", 200, 0.1012, rate=8_000), tone("c", 200, 0.1)]
    steepest = np.abs(np.diff(parts[0].samples_at(16_000))).max()
    butted = np.concatenate([part.samples_at(16_000) for part in parts])
    assert np.abs(np.diff(butted)).max() > 10 * steepest
    assert np.abs(np.diff(splice(parts).samples_at(16_000), prepend=0, append=0)).max() < 1.1 * steepest


def test_a_splice_drops_the_quiet_around_its_parts_and_moves_their_words():
    quiet = pause(500).pcm
    padded = Clip("one", quiet + tone("").pcm + quiet, 16_000, (Word("one", 500, 700),))
    joined = splice([padded, pause(100), padded])
    assert (joined.text, joined.duration_ms) == ("one one", 620)
    assert joined.words == (Word("one", 30, 230), Word("one", 390, 590))
    assert splice([padded, tone("untimed")]).words is None
