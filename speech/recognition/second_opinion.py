"""A second model's reading of the parts of a turn that an agent would act on."""

from dataclasses import replace

from ..engines import Request, Transcript
from ..engines.model import RATE_HZ
from ..engines.streams import Stream
from ..entities.key_facts import key_spans
from ..text.agreement import shared_words
from ..text.spelling import letters
from ..text.words import join_texts

CONTEXT_WORDS = 3
"""On each side. A long turn's other words would cost more than all the rest of its recognition."""
MARGIN_MS = 160


class SecondOpinion:
    """One utterance's. Its early transcripts ask about the same words again."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._known: dict[tuple[str, int], str] = {}

    async def on(self, request: Request, first: Transcript) -> str | None:
        """The text with the second model's words around its key facts. None if it has none."""
        text, words, ends = first.text, first.words or (), [0]
        for word in words:
            ends.append(word.end_in(text, ends[-1]))
        spans = list(key_spans(text))
        key = [at for at in range(len(words)) if any(a < ends[at + 1] and ends[at] < b for a, b in spans)]
        if len(words) == 1:  # It is an answer, and may be one that was misheard: "or" for "four".
            key = [0]
        if not key:
            return None
        start, stop = max(key[0] - CONTEXT_WORDS, 0), min(key[-1] + 1 + CONTEXT_WORDS, len(words))
        own = text[ends[start] : ends[stop]].strip()
        # At the turn's end, new audio may hold a word that the first model missed.
        asked = letters(text[: ends[stop]]), len(request.audio) if stop == len(words) else 0
        if asked not in self._known:
            start_ms = max(words[start].start_ms - MARGIN_MS, 0) if start else 0
            end_ms = words[stop - 1].end_ms + MARGIN_MS if stop < len(words) else None
            part = replace(request.part(RATE_HZ // 1000, start_ms, end_ms), draft=own)
            heard = await self._stream.read(replace(part, languages=("en",), beam_size=1, is_gated=False))
            self._known[asked] = _trimmed(heard.text, own, start > 0, end_ms is not None)
        return join_texts([text[: ends[start]], self._known[asked], text[ends[stop] :].strip()])


def _trimmed(second: str, own: str, is_cut_before: bool, is_cut_after: bool) -> str:
    """Where the audio was cut, the outermost words are only context, and the first model's stand."""
    theirs, ours = second.split(), own.split()
    shared = shared_words(ours, theirs)
    if not shared:
        return second
    (first, their_first), (last, their_last) = shared[0], shared[-1]
    if is_cut_after and len(ours) - last <= CONTEXT_WORDS:
        theirs[their_last:] = ours[last:]
    if is_cut_before and first < CONTEXT_WORDS:
        theirs[: their_first + 1] = ours[: first + 1]
    return " ".join(theirs)
