"""The answers that an expectation stands for, as a model might spell them."""

from dataclasses import dataclass
from string import digits

from ..engines import Expectation
from ..entities.numerals import UNITS
from ..text.phrases import spellings
from ..text.spelling import full_stop, letters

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
    """The first is the model's hint."""


def answers_to(expectation: Expectation, language: str) -> list[Answer]:
    if expectation.kind == "digits":
        names = [*zip(digits, _DIGITS.get(language, digits), strict=True), *_OTHER_NAMES.get(language, ())]
        return [Answer(digit, digit, (*spellings(name), digit)) for digit, name in names]
    if expectation.kind == "yes_no":
        return [
            Answer(meaning, word + full_stop(language), spellings(word))
            for meaning, words in _YES_NO.get(language, {}).items()
            for word in words
        ]
    words = filter(letters, map(str.strip, expectation.words))
    return [Answer(word, word, spellings(word)) for word in words]
