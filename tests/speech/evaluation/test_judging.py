import pytest

from auricle.speech.evaluation.judging import judge
from auricle.speech.evaluation.labelling import labels
from auricle.speech.evaluation.recording import Said
from auricle.speech.evaluation.scene import Passage, Truth
from auricle.speech.evaluation.turns import Turn


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("um send two hundred and five dollars", "Send $205."),
        ("okay the note book is alright", "OK, the notebook is all right."),
        ("it is four one five five five five zero one three two", "It is (415) 555-0132."),
        ("转两千五百块", "轉2500塊。"),
        ("", ""),
    ],
)
def test_another_spelling_is_right(said, heard):
    assert judge(said, heard, None) == ()


@pytest.mark.parametrize(
    ("said", "heard", "critical"),
    [
        ("the red box", "The bed box.", ()),
        ("", "Thank you.", ()),
        ("gate two three is shut", "Gate 23 is short.", ()),
        ("bring me a big one", "Bring me big one.", ()),
        ("i do not want it", "I don't want this.", ()),
        ("no no that is mine", "No, that is mine.", ()),
        ("yeah go on", "Yes, go on.", ()),
        ("pay fifty dollars", "Pay $15.", ("entity",)),
        ("pay fifty dollars", "Pay 50 euros.", ("entity",)),
        ("pay them", "Pay ten.", ("entity",)),
        ("six six six", "6 6", ("entity",)),
        ("four one five five five five zero one three two", "415 0132", ("entity",)),
        ("from five to nine", "From 9 to 5.", ("entity",)),
        ("come on monday", "Come on Sunday.", ("entity",)),
        ("转三百块", "转400块。", ("entity",)),
        ("no", "Now.", ("yes_no",)),
        ("yes", "Guess.", ("yes_no",)),
        ("okay", "No.", ("yes_no",)),
        ("i can come", "I can't come.", ("yes_no",)),
        ("no i do not", "No, I do.", ("yes_no",)),
        ("对", "退。", ("yes_no",)),
        ("我不要", "我要。", ("yes_no",)),
        ("open the door and shut the window", "Open the door.", ("lost_sentence",)),
        ("open the door 请把窗户关上", "Open the door.", ("lost_sentence",)),
        ("open the door for me", "Open the door.", ()),
        ("no send it back on friday", "Friday.", ("yes_no", "lost_sentence")),
    ],
)
def test_a_mistake_is_named(said, heard, critical):
    assert judge(said, heard, None) == ("words", *critical)


def test_a_term_is_a_key_entity():
    assert judge("call Acme", "Call Acne.", "en", terms=["Acme"]) == ("words", "entity")


def labelled(passages, finals, **truth):
    """Both are (start in seconds, end, text)."""
    passages = [Passage((1000 * start, 1000 * end), Said(text)) for start, end, text in passages]
    turns = [Turn((1000 * start, 1000 * end), 0, text=text) for start, end, text in finals]
    return [said for _, said, _ in labels(Truth(passages=passages, **truth), turns)]


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        (["i want to pay", "my last bill"], ["I want to play.", "By last bill."]),
        (["send two hundred and five dollars", "four one", "six"], ["Send $205.", "41", "6."]),
        (["我要转", "三百块 to Ann"], ["我要转。", "300块 to Anne."]),
        (["hello there", "", "good day"], ["Hello there.", "Thanks.", "Good day."]),
    ],
)
def test_a_label_is_divided_among_the_finals_that_hold_it(said, heard):
    finals = [(at, at + 1, text) for at, text in enumerate(heard)]
    assert labelled([(0, len(heard), " ".join(filter(None, said)))], finals) == said


def test_lost_words_count_against_the_final_that_held_their_audio():
    passages = [(0, 1, "good day"), (1.2, 3, "i am late"), (3.2, 6, "please wait"), (9, 10, "bye")]
    finals = [(0, 3.5, "Good day."), (3.5, 6, "Please wait.")]
    assert labelled(passages, finals) == ["good day i am late", "please wait"]


def test_a_final_in_noise_has_an_empty_label_and_one_in_unknown_speech_has_none():
    finals, whole = [(1, 2, "Thanks.")], [(0, 5_000)]
    assert labelled([], finals, untranscribed=whole) == [""]
    assert labelled([], finals, untranscribed=whole, unlabelled=whole) == []
    assert labelled([], finals, untranscribed=whole, utterances=whole) == []
