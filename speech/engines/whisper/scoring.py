"""The probability that an utterance is exactly one of a few given texts."""

import math
from collections.abc import Collection

import numpy as np

from ..model import Tokens
from .backend import Encoding
from .vocabulary import Vocabulary

NEGLIGIBLE = 0.003
TEXTS_PER_PASS = 8


async def whole_text_probabilities(
    encoding: Encoding, vocabulary: Vocabulary, prompt: list[int], texts: Collection[Tokens], full_stop: str
) -> dict[Tokens, float]:
    """Drops a text as soon as its start is unlikely, so a long list costs little more than a short one."""
    (stop,) = vocabulary.encode(full_stop)
    endings = [vocabulary.end, *vocabulary.encode("!"), *vocabulary.encode("?")]
    asked = sorted({stop, *endings, *(token for text in texts for token in text)})
    after: dict[Tokens, dict[int, float]] = {}

    def at_most(text: Tokens) -> float:
        return math.prod(after[text[:at]][token] for at, token in enumerate(text) if text[:at] in after)

    paths: list[Tokens] = [()]
    while paths:
        for path, rows in zip(paths, await encoding.predict(prompt, paths, asked), strict=True):
            for length, row in enumerate(np.exp(rows).tolist()):
                after[path[:length]] = dict(zip(asked, row, strict=True))
        unread = [text for text in texts if (*text, stop) not in after and at_most(text) > NEGLIGIBLE]
        paths = [(*text, stop) for text in sorted(unread, key=at_most)[-TEXTS_PER_PASS:]]

    def ends_after(text: Tokens) -> float:
        at_once = sum(after[text][ending] for ending in endings)
        return at_once + after[text][stop] * after[(*text, stop)][vocabulary.end]

    return {text: at_most(text) * ends_after(text) for text in texts if (*text, stop) in after}
