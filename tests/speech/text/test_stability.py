from hypothesis import given
from hypothesis import strategies as st

from auricle.speech.text.stability import StablePrefix


def captions(*transcripts):
    prefix = StablePrefix()
    return [prefix.update(transcript) for transcript in transcripts]


def test_words_become_stable_when_two_transcripts_agree_on_them():
    assert captions("Be old.", "The old man.", "The old man walked", "The old man walked") == [
        ("Be old.", ""),
        ("The old man.", ""),
        ("The old man walked", "The old man"),
        ("The old man walked", "The old man"),
    ]


def test_chinese_is_stable_by_the_character():
    assert captions("我想订。", "我想定两杯，coffee")[-1] == ("我想定两杯，coffee", "我想")


def test_a_reworded_start_neither_changes_stable_words_nor_doubles_later_ones():
    last = captions("I want to go", "I want to go home", "Well I wanted to go home now")[-1]
    assert last == ("I want to go home now", "I want to go home")


def test_real_repetition_is_kept():
    assert captions("six", "six six", "six six six", "six six six six")[-1][0] == "six six six six"


@given(st.lists(st.text("ab 中，.", max_size=12), max_size=8))
def test_stable_text_only_grows_and_starts_its_caption(transcripts):
    before = ""
    for text, stable in captions(*transcripts):
        assert text.startswith(stable) and stable.startswith(before)
        before = stable


def test_in_haste_all_but_the_last_of_several_new_words_are_believed():
    captions = StablePrefix()
    stable = [captions.update(text, hasty=True)[1] for text in ("Once", "Once", "Once upon a time")]
    assert stable == ["Once", "Once", "Once upon a"]
