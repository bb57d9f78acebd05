"""Beam search over a token tree. A beam of one is greedy search."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..loops import is_looping
from .tree import Prediction, TokenTree

GUESSED_TOKENS = 6
BEAM_MARGIN = 2.5
"""A beam this far behind the best in log probability hardly ever wins, and each costs time."""
MERGED_AFTER_TOKENS = 3
"""Beams that have agreed for so long go on alike, so only the better one is kept."""


@dataclass(frozen=True)
class Hypothesis:
    """Each token, the end token included, with its log probability and the prediction it was taken from."""

    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    predictions: tuple[Prediction, ...] = ()
    total: float = 0.0

    def then(self, token: int, score: float, prediction: Prediction) -> "Hypothesis":
        return Hypothesis(
            (*self.tokens, token), (*self.scores, score), (*self.predictions, prediction), self.total + score
        )

    @property
    def mean(self) -> float:
        return self.total / len(self.tokens)


def search(
    tree: TokenTree, first: Sequence[Prediction], draft: tuple[int, ...], size: int, limit: int, end: int
) -> Hypothesis:
    """`first` has the predictions after the prompt and after each token of `draft`.

    A pass over several tokens costs far less than a pass for each, so the draft's tokens go along as
    guesses. The prediction after a guess is used only if the search takes that path by itself.
    """
    known = {draft[:length]: prediction for length, prediction in enumerate(first)}
    beams = [Hypothesis()]
    finished: list[Hypothesis] = []
    while True:
        options = [
            text.then(token, score, known[text.tokens])
            for text in beams
            for token, score in known[text.tokens].candidates
            if text.tokens or token != end  # The guards judge silence better than that one token does.
        ]
        kept = _best(options, size, finished)
        finished += [text for text in kept if text.tokens[-1] == end]
        beams = [text for text in kept if text.tokens[-1] != end]
        if not beams or len(finished) >= size or len(beams[0].tokens) >= limit or is_looping(beams[0].tokens):
            return max(finished or beams[:1], key=lambda text: text.mean)
        branches, paths = [], []
        for text in beams:
            if text.tokens not in known:
                guesses = _rejoin(draft, text.tokens)[: limit - len(text.tokens)]
                branches.append((text.predictions[-1].lineage, (text.tokens[-1], *guesses)))
                paths += [text.tokens + guesses[:length] for length in range(len(guesses) + 1)]
        if branches:
            known.update(zip(paths, tree.grow(branches), strict=True))


def _best(options: list[Hypothesis], size: int, finished: list[Hypothesis]) -> list[Hypothesis]:
    floor = max(text.total for text in options + finished) - BEAM_MARGIN
    by_ending: dict[tuple[int, ...], Hypothesis] = {}
    for text in sorted((text for text in options if text.total > floor), key=lambda text: -text.total):
        by_ending.setdefault(text.tokens[-MERGED_AFTER_TOKENS:], text)
    return list(by_ending.values())[:size]


def _rejoin(draft: tuple[int, ...], tokens: tuple[int, ...]) -> tuple[int, ...]:
    """How the draft goes on, if it has the latest token at about the same place."""
    here = len(tokens) - 1
    matches = [at for at, token in enumerate(draft) if token == tokens[-1] and abs(at - here) <= 4]
    if not matches:
        return ()
    return draft[min(matches, key=lambda at: abs(at - here)) + 1 :][:GUESSED_TOKENS]
