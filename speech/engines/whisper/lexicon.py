"""A lean towards Chinese that is spelt in real words.

Whisper's commonest mistake in Chinese is a character that sounds right and makes no word: 放地产 for 房地产.
"""

import re
from functools import cache

import rjieba

from ...text.spelling import HAN
from .backend import Favour
from .vocabulary import Vocabulary

CREDIT = 1.25
"""In log probability, for each character that continues a word. From 1 to 2 it does about as well."""
FEWEST_FOR_NONSENSE = 4

_NUMERALS = "零〇一二三四五六七八九十百千万幺两"
# Not numerals alone: the dictionary has 一二 and 七八, and must not choose among digits.
_WORD = re.compile(rf"(?![{_NUMERALS}]+$)[{HAN}]+")


def real_words(vocabulary: Vocabulary) -> Favour:
    """For one search, which asks about the same texts many times."""

    @cache
    def favour(tokens: tuple[int, ...]) -> float:
        return CREDIT * _continuing(vocabulary.decode(tokens))

    return favour


def is_nonsense(text: str) -> bool:
    """Several characters that make no word, as when Whisper spells out the sounds of another language."""
    characters = set(re.findall(f"[{HAN}]", text)) - set(_NUMERALS)
    return len(characters) >= FEWEST_FOR_NONSENSE and not _continuing(text)


def _continuing(text: str) -> int:
    return sum(len(word) - 1 for word in rjieba.cut(text, False) if len(word) > 1 and _WORD.fullmatch(word))
