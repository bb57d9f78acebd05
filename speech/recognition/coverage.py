"""Speech that the VAD heard and no word covers."""

from itertools import pairwise

from ..engines import Request, Transcript

SLACK_MS = 150
"""By which word times and the VAD's may differ."""


def longest_unheard_ms(request: Request, heard: Transcript) -> int:
    """The most speech between two words, or before the first or after the last."""
    words = [(word.start_ms - SLACK_MS, word.end_ms + SLACK_MS) for word in heard.words or ()]
    end_ms = request.speech[-1][1] if request.speech else 0
    return max(
        sum(max(min(end, until) - max(start, since), 0) for start, end in request.speech)
        for (_, since), (until, _) in pairwise([(0, 0), *words, (end_ms, end_ms)])
    )
