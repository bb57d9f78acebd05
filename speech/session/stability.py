"""Which words of a changing caption can be relied on."""

import re
from difflib import SequenceMatcher

_HAN = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
# A Chinese or Japanese character or a word, with the space before it and the punctuation after it.
_UNIT = re.compile(rf"\W*?(?:[{_HAN}][^\w\s]*|[^\s{_HAN}]+)")


class StablePrefix:
    """A word is stable once two transcripts in a row agree up to it, and stays so from then on."""

    def __init__(self) -> None:
        self._stable: list[str] = []
        self._tail: list[str] = []

    def update(self, transcript: str) -> tuple[str, str]:
        """The caption for a new transcript of the utterance, and its stable start."""
        tail = self._after_stable(_UNIT.findall(transcript))
        agreed = 0
        # The last word may have been cut off, and its punctuation is a guess.
        for old, new in zip(self._tail, tail[:-1], strict=False):
            if _bare(old) != _bare(new):
                break
            agreed += 1
        self._stable += tail[:agreed]
        self._tail = tail[agreed:]
        return "".join(self._stable + self._tail), "".join(self._stable)

    def _after_stable(self, units: list[str]) -> list[str]:
        """The units that follow the stable ones, even where the transcript now words those differently."""
        stable = [_bare(unit) for unit in self._stable]
        # Not much further than the stable words, or a later repeat of one would swallow all between.
        nearby = [_bare(unit) for unit in units[: len(stable) + 3]]
        *matches, _ = SequenceMatcher(None, stable, nearby, autojunk=False).get_matching_blocks()
        return units[len(stable) + (matches[-1].b - matches[-1].a if matches else 0) :]


def _bare(unit: str) -> str:
    return re.sub(r"\W", "", unit).casefold()
