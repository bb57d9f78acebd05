"""Choosing the language of an utterance from what the model heard and what the session expects."""

import math
import re
from collections.abc import Mapping

from .text import HAN

EXPECTED = ("en", "zh")
_ONE_SHORT_WORD = re.compile(rf"\W*([^\s{HAN}]+|[{HAN}]{{1,2}}\W*)")


def choose_language(probabilities: Mapping[str, float], previous: str | None, seconds: float) -> str:
    """The language to decode in. Whisper is often sure and wrong about one word, so short audio counts less.

    The lean to the previous language is slight, because decoding in the wrong one translates.
    """
    lean = 2.0 if seconds > 2.5 else 4.0

    def score(language: str) -> float:
        prior = lean * (language in EXPECTED or language == previous) + (language == previous)
        return prior + math.log(probabilities[language] + 1e-9)

    return max(probabilities, key=score)


def is_one_short_word(text: str) -> bool:
    """Too little to say that the caller has changed language."""
    return _ONE_SHORT_WORD.fullmatch(text) is not None and len(text) <= 12
