"""Which words of a changing caption can be relied on."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

CLOSING_MARKS = ".?!。？！…"
_HAN = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
# A Chinese or Japanese character or a word, with the space before it and the punctuation after it.
_UNIT = re.compile(rf"\W*?(?:[{_HAN}][^\w\s]*|[^\s{_HAN}]+)")


class StablePrefix:
    """A word is stable once two transcripts in a row agree up to it, and stays so from then on."""

    def __init__(self) -> None:
        self._stable: list[str] = []
        self._tail: list[str] = []

    def update(self, transcript: str, *, hasty: bool = False) -> tuple[str, str]:
        """The caption for a new transcript of the utterance, and its stable start.

        If there is no time to wait for another, `hasty` believes all but the last of several words.
        """
        tail = _after(self._stable, _UNIT.findall(transcript))
        agreed = 0
        self._tail = tail if hasty else self._tail
        # The last word may have been cut off, and its punctuation is a guess.
        for old, new in zip(self._tail, tail[:-1], strict=False):
            if _bare(old) != _bare(new):
                break
            agreed += 1
        agreed = max(agreed, hasty)
        self._stable += tail[:agreed]
        self._tail = tail[agreed:]
        return "".join(self._stable + self._tail), "".join(self._stable)


def bare_units(text: str) -> list[str]:
    """Its words and Chinese characters, without case or punctuation."""
    return [bare for unit in _UNIT.findall(text) if (bare := _bare(unit))]


def in_common(one: Sequence[str], other: Sequence[str]) -> int:
    matches = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()
    return sum(match.size for match in matches)


def rewritten(caption: str, final: str) -> tuple[int, int]:
    """How many of a caption's letters the final does not have, and how many it has in all."""
    shown, said = ("".join(bare_units(text)) for text in (caption, final))
    return len(shown) - in_common(shown, said), len(shown)


def continuation(start: str, transcript: str) -> str:
    """What to append to `start`, an earlier text that cannot be taken back, to say all of `transcript`."""
    if transcript.startswith(start):
        return transcript[len(start) :]
    return "".join(_after(_UNIT.findall(start), _UNIT.findall(transcript)))


def _after(earlier: list[str], units: list[str]) -> list[str]:
    """The units that follow the earlier ones, even where those are now worded differently."""
    # Not much further than the earlier words, or a later repeat of one would swallow all between.
    nearby = [_bare(unit) for unit in units[: len(earlier) + 3]]
    *matches, _ = SequenceMatcher(None, [*map(_bare, earlier)], nearby, autojunk=False).get_matching_blocks()
    return units[len(earlier) + (matches[-1].b - matches[-1].a if matches else 0) :]


def _bare(unit: str) -> str:
    return re.sub(r"\W", "", unit).casefold()
