"""The user's own words."""

import re
from collections.abc import Iterator
from functools import lru_cache

from .scanning import Found, folded, pattern

_GAP = pattern("[ -]+")


def find_terms(text: str, terms: tuple[str, ...]) -> Iterator[Found]:
    """Case, script, spaces and hyphens may differ. The value is the term as the user wrote it."""
    by_key, any_term = _prepared(terms)
    if by_key:
        for match in any_term.finditer(text):
            yield Found("term", *match.span(), by_key[_GAP.sub("", match[0])])


@lru_cache(maxsize=16)
def _prepared(terms: tuple[str, ...]) -> tuple[dict[str, str], re.Pattern[str]]:
    by_key = {key: term for term in reversed(terms) if (key := _GAP.sub("", folded(term)))}
    longest_first = sorted(by_key, key=len, reverse=True)
    return by_key, pattern("|".join(_as_whole_words(folded(by_key[key])) for key in longest_first))


def _as_whole_words(term: str) -> str:
    parts = [re.escape(part) for part in _GAP.split(term) if part]
    outside_a_word = r"(?!(?<=\w)\w)"
    return outside_a_word + "[ -]{0,3}".join(parts) + outside_a_word
