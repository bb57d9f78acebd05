"""Encodes and decodes a caption from where the one before it settled.

The frames before that seam were encoded with less audio after them than those that follow it. So the model
may place one word on both sides, or find nothing that goes on from the settled text.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..interface import Request
from .encoder import Past
from .layout import FRAME_MS, FRAME_SAMPLES
from .search import Hypothesis, Search

LEAD_MS = 80
"""With more silence than this before a few words, the model often writes nothing."""
UNSETTLED_FRAMES = 8
"""The last frames of a caption lack what follows them, so the next one encodes them again."""
FEWEST_SETTLED_FRAMES = 20
"""A start is encoded afresh until there is this much, since all that follows attends to it."""
UNHEARD_FRAMES = 12
"""This much speech after the last token shows that the model has lost the thread."""
MOST_REHEARD_FRAMES = 40
SEAM_FRAMES = 10
"""How far a word may move between two encodings."""
SILENT_FRAMES = 12
"""After this many without a token, the predictor may be stuck."""


@dataclass(frozen=True)
class Seam:
    """Where a request's work starts."""

    origin: int = 0
    """The frame that the encoder takes for the first. The past counts from it."""
    past: Past | None = None
    text: Hypothesis | None = None

    @property
    def frame(self) -> int:
        return self.origin + (self.past.end if self.past else 0)


class Captions:
    """What one utterance's captions have settled."""

    def __init__(self) -> None:
        self._seam: Seam | None = None
        self._settled_samples = 0

    def plan(self, request: Request) -> tuple[Seam, int]:
        """Where to start, and how many frames from its origin to keep for the next caption."""
        settles_at = len(request.audio) // FRAME_SAMPLES - UNSETTLED_FRAMES
        if request.partial and not self._seam:
            speech_start_ms = request.speech[0][0] if request.speech else 0
            self._seam = Seam(max(speech_start_ms - LEAD_MS, 0) // FRAME_MS)
        if not self._seam:
            return Seam(), 0
        goes_on = request.partial and len(request.audio) >= self._settled_samples
        start = self._seam if goes_on else Seam()
        return start, kept if (kept := settles_at - start.origin) >= FEWEST_SETTLED_FRAMES else 0

    def settle(self, seam: Seam, whole: Hypothesis, request: Request, search: Search) -> None:
        """`whole` is the text of all the audio. Speech that is left after it is heard afresh."""
        if len(request.audio) < self._settled_samples:
            return
        last = whole.emissions[-1] if whole.emissions else None
        heard = last.frame + last.duration + 1 if last else 0
        unheard = [
            (max(a // FRAME_MS, heard), b // FRAME_MS) for a, b in request.speech if b // FRAME_MS > heard
        ]
        if sum(end - start for start, end in unheard) >= UNHEARD_FRAMES:
            origin = max(unheard[0][0] - 1, unheard[-1][1] - MOST_REHEARD_FRAMES, 0)
            seam = Seam(origin, None, search.afresh(whole)._replace(frame=origin))
        self._seam, self._settled_samples = seam, len(request.audio)


async def resume(search: Search, start: Seam, end: int) -> Hypothesis:
    """The text to go on from, at the seam."""
    if not (settled := start.text):
        return search.start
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
