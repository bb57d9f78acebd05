"""The answers that an expectation stands for, as Whisper might spell them."""

from dataclasses import dataclass
from string import digits

from ...entities.numerals import UNITS
from ..interface import Expectation
from .text import in_script, letters
from .vocabulary import Vocabulary

HINT_TOKENS = 96

_DIGITS = {"en": ["zero", *UNITS.split("|")], "zh": list("零一二三四五六七八九")}
_OTHER_NAMES = {"zh": [("1", "幺"), ("2", "两")]}
_YES_NO = {
    "en": {"yes": ("Correct", "Okay", "Sure", "Yep", "Yeah", "Yes"), "no": ("Nope", "No")},
    "zh": {
        "yes": ("是", "是的", "对", "对的", "好", "好的", "可以"),
        "no": ("不", "不是", "不对", "不要", "不用", "不行", "没有"),
    },
}


@dataclass(frozen=True)
class Answer:
    meaning: str
    """Answers that share it do not compete: doubt between "yes" and "yeah" is no doubt."""
    text: str
    """For the transcript."""
    spellings: tuple[str, ...]
    """The first is shown to the model."""


def answers_to(expectation: Expectation, language: str) -> list[Answer]:
    if expectation.kind == "digits":
        names = [*zip(digits, _DIGITS.get(language, digits), strict=True), *_OTHER_NAMES.get(language, ())]
        return [Answer(digit, digit, (*_spellings(name), digit)) for digit, name in names]
    if expectation.kind == "yes_no":
        return [
            Answer(meaning, word + full_stop(language), _spellings(word))
            for meaning, words in _YES_NO.get(language, {}).items()
            for word in words
        ]
    words = filter(letters, map(str.strip, expectation.words))
    return [Answer(word, word, _spellings(word)) for word in words]


def hinted_prompt(vocabulary: Vocabulary, answers: list[Answer], language: str) -> list[int]:
    """Forwards and backwards, so that no answer gains from its place.

    Each is a sentence of its own, because after a list with commas Whisper goes on counting.
    """
    sentences = [as_sentence_start(each.spellings[0], language) + full_stop(language) for each in answers]
    shown = "".join([*sentences, *reversed(sentences)])
    return [vocabulary.previous, *vocabulary.encode(shown)[:HINT_TOKENS], *vocabulary.task(language)]


def as_sentence_start(spelling: str, language: str) -> str:
    return spelling if language == "zh" else f" {spelling}"


def full_stop(language: str) -> str:
    return "。" if language == "zh" else "."


def _spellings(word: str) -> tuple[str, ...]:
    cases = (word[0].upper() + word[1:], word, word.lower(), word.title())
    return tuple(dict.fromkeys((*cases, in_script(word, "simplified"), in_script(word, "traditional"))))
