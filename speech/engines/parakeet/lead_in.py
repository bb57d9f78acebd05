"""Hears a word or two after an English sentence.

The model cannot be told the language, and by itself a short word may be any language's: "cero" for "zero".
"""

import wave
from functools import cache
from pathlib import Path

import numpy as np

from ..interface import Audio
from .search import Hypothesis, Search

SENTENCE = Path(__file__).with_suffix(".wav")
"""The synthetic `weather` clip of tests/data, levelled, with 0.8 s of silence, in whole frames."""


@cache
def lead_in() -> Audio:
    with wave.open(str(SENTENCE)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32_768)


async def after_lead_in(search: Search, end: int) -> Hypothesis:
    """The lead-in has the frames before 0. Its last tokens may come later."""
    whole = (await search.advance([search.start], end))[0]
    steps = enumerate(zip(whole.tokens, whole.emissions, strict=True))
    own = (at for at, (token, each) in steps if each.frame >= 0 and search.vocabulary.starts_word(token))
    first = next(own, len(whole.tokens))
    return whole._replace(tokens=whole.tokens[first:], emissions=whole.emissions[first:], before=None)
