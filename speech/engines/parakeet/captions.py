"""Decodes a caption from where the one before it settled.

The frames before that seam were encoded with less audio after them than those that follow it. So the model
may place one word on both sides, or find nothing that goes on from the settled text.
"""

from collections.abc import Iterator

from .search import Hypothesis, Search

SEAM_FRAMES = 10
"""How far a word may move between two encodings."""
SILENT_FRAMES = 12
"""After this many without a token, the predictor may be stuck."""


async def resume(search: Search, settled: Hypothesis, end: int) -> Hypothesis:
    """The text to go on from, at the seam."""
    seam, vocabulary = settled.frame, search.vocabulary
    ahead = (await search.advance([settled], min(seam + SILENT_FRAMES, end)))[0]
    new = [token for token in ahead.tokens[len(settled.tokens) :] if not vocabulary.is_mark(token)]
    if not new:
        return search.afresh(settled) if end - seam >= SILENT_FRAMES else settled
    for text in _recent(settled):
        if text.before and vocabulary.start_alike(text.tokens[-1], new[0]):
            return text.before._replace(frame=seam)
    return settled


def _recent(text: Hypothesis) -> Iterator[Hypothesis]:
    """It and its beginnings whose last tokens are near the seam, the longest first."""
    since = text.frame - SEAM_FRAMES
    while text.before and text.emissions[-1].frame >= since:
        yield text
        text = text.before
