"""Beam search over a token tree. A beam of one is greedy search."""

from collections.abc import Callable
from dataclasses import dataclass

from ...loops import is_looping
from ..backend import Wanted
from .tree import Prediction, TokenTree

GUESSED_TOKENS = 6
GUESSED_FOR_RIVALS = 1
BEAM_MARGIN = 1.5
"""A beam this far behind the best in log probability hardly ever wins, and each costs time."""
FAVOURED_MARGIN = 2.5
"""A favour comes only at the end of a word, so a beam has to be kept until then."""
MERGED_AFTER_TOKENS = 3
"""Beams that have agreed for so long go on alike, so only the better one is kept."""


@dataclass(frozen=True)
class Hypothesis:
    """Each token, the end token included, with its log probability and the prediction it was taken from."""

    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    predictions: tuple[Prediction, ...] = ()
    total: float = 0.0
    merit: float = 0.0
    """The total with the favour."""

    def then(self, token: int, score: float, prediction: Prediction, merit: float) -> Hypothesis:
        steps = (*self.tokens, token), (*self.scores, score), (*self.predictions, prediction)
        return Hypothesis(*steps, self.total + score, merit)

    @property
    def mean(self) -> float:
        return self.total / len(self.tokens)


Known = dict[tuple[int, ...], Prediction]
"""What follows each text that has been through the decoder."""
Stops = Callable[[Prediction], bool]
"""Whether to end a text here, whatever is predicted."""


@dataclass(frozen=True)
class _Beams:
    growing: tuple[Hypothesis, ...]
    """All of one length, the best first."""
    finished: tuple[Hypothesis, ...] = ()


async def search(tree: TokenTree, known: Known, wanted: Wanted, end: int, stops: Stops | None) -> Hypothesis:
    """`known` starts with at least the prediction after the prompt, and gains all that are computed.

    A pass over several tokens costs far less than a pass for each. So the search runs ahead as far as the
    predictions at hand reach, and one pass computes all that it lacked on the way, with the draft's tokens as
    guesses. A prediction is used only if the search takes that path by itself.
    """
    settled = _Beams((Hypothesis(),))
    while True:
        branches, paths = [], []
        beams = settled
        while not _is_over(beams, wanted):
            for rank, text in enumerate(beams.growing):
                if text.tokens not in known:
                    guessed = GUESSED_FOR_RIVALS if rank else GUESSED_TOKENS
                    room = wanted.limit - len(text.tokens)
                    guesses = _rejoin(wanted.draft, text.tokens)[: min(guessed, room)]
                    branches.append((text.predictions[-1].lineage, (text.tokens[-1], *guesses)))
                    paths += [text.tokens + guesses[:length] for length in range(len(guesses) + 1)]
            if beams.growing[0].tokens not in known:
                break
            beams = _step(beams, known, wanted, end, stops)
            if not branches:
                settled = beams
        if not branches:
            return _best(settled.finished or settled.growing[:1])
        known.update(zip(paths, await tree.grow(branches), strict=True))


def _best(texts: tuple[Hypothesis, ...]) -> Hypothesis:
    """By the mean, so as not to prefer short texts. Each favour is shared out alike, for the same reason."""
    length = len(texts[0].tokens)
    return max(texts, key=lambda text: text.mean + (text.merit - text.total) / length)


def _is_over(beams: _Beams, wanted: Wanted) -> bool:
    if not beams.growing or len(beams.finished) >= wanted.beam_size:
        return True
    return len(beams.growing[0].tokens) >= wanted.limit or is_looping(beams.growing[0].tokens)


def _step(beams: _Beams, known: Known, wanted: Wanted, end: int, stops: Stops | None) -> _Beams:
    """One token further, without the beams whose predictions are not known."""
    favour, margin = wanted.favour, FAVOURED_MARGIN if wanted.favour else BEAM_MARGIN
    options = []
    for text in (text for text in beams.growing if text.tokens in known):
        prediction = known[text.tokens]
        is_stopped = text.tokens and stops and stops(prediction)
        options += [
            (text.total + score + (favour((*text.tokens, token)) if favour else 0), text, token, score)
            for token, score in ([(end, 0)] if is_stopped else prediction.candidates)
            if text.tokens or token != end  # The guards judge silence better than that one token does.
        ]
    options.sort(key=lambda option: -option[0])
    floor = max([options[0][0], *(text.merit for text in beams.finished)]) - margin
    by_ending: dict[tuple[int, ...], Hypothesis] = {}
    for merit, text, token, score in options:
        if merit <= floor or len(by_ending) == wanted.beam_size:
            break
        longer = text.then(token, score, known[text.tokens], merit)
        by_ending.setdefault(longer.tokens[-MERGED_AFTER_TOKENS:], longer)
    return _Beams(
        tuple(text for text in by_ending.values() if text.tokens[-1] != end),
        beams.finished + tuple(text for text in by_ending.values() if text.tokens[-1] == end),
    )


def _rejoin(draft: tuple[int, ...], tokens: tuple[int, ...]) -> tuple[int, ...]:
    """How the draft goes on, if it has the latest token at about the same place."""
    here = len(tokens) - 1
    matches = [at for at, token in enumerate(draft) if token == tokens[-1] and abs(at - here) <= 4]
    if not matches:
        return ()
    return draft[min(matches, key=lambda at: abs(at - here)) + 1 :]
