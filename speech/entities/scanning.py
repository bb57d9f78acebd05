"""What the finders share: the plain form of a text, and what they report in it."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ..events import EntityKind
from ..text.spelling import in_script

_FULL_WIDTH = {
    code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"
}  # 1，200 is a list.
_VARIANTS = _FULL_WIDTH | str.maketrans("’￥￡–‑", "'¥£--")
_END_OF_LATIN = "\u0250"


@dataclass(frozen=True)
class Found:
    kind: EntityKind
    start: int
    end: int
    value: str
    ambiguous: bool = False
    """The words have another reading, however well they were heard."""


def pattern(source: str) -> re.Pattern[str]:
    """Chinese characters count as word boundaries, so English is found in mixed text."""
    return re.compile(source, re.ASCII)


def folded(text: str) -> str:
    """In lower case, half width and simplified script, with every character in its place."""
    return "".join(map(_fold, text))


def without(text: str, found: Iterable[Found]) -> str:
    """Blanks what is already explained, so that the day of a date is not also a number."""
    characters = list(text)
    for each in found:
        characters[each.start : each.end] = "\0" * (each.end - each.start)
    return "".join(characters)


def preceded_by(ending: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    """Looks back only a few words, which keeps the time linear. `ending` must end in `$`."""
    return ending.search(text, max(0, at - 32), at)


@lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    if character.isspace():
        return " "
    character = character.translate(_VARIANTS).lower()[0]
    if character < _END_OF_LATIN:
        return unicodedata.normalize("NFD", character)[0]
    return in_script(character, "simplified")[0] if character.isalpha() else character
