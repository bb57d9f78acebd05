"""Which words two readings of the same speech have in common."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from .spelling import spelling_of


def shared_words(one: Sequence[str], other: Sequence[str]) -> list[tuple[int, int]]:
    """Their places in each, in order. Case, script and punctuation do not count."""
    spelt = ([spelling_of(word) for word in words] for words in (one, other))
    blocks = SequenceMatcher(None, next(spelt), next(spelt), autojunk=False).get_matching_blocks()
    return [(a + step, b + step) for a, b, size in blocks for step in range(size)]
