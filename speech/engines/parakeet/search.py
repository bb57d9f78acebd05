"""Beam search for a transducer that predicts durations. A beam of one is greedy search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..model import Tokens
from .boosting import BONUS, Boosting, Match
from .transducer import Query, Scores, Transducer
from .vocabulary import Vocabulary

FRAMES_AHEAD = 6
"""Scored with each new token. Most of a pass goes to the weights, and the next token is usually this near."""
MARGIN = 3 * BONUS
"""A text this far behind the best is dropped."""


class Emission(NamedTuple):
    frame: int
    duration: int
    score: float


class Hypothesis(NamedTuple):
    frame: int
    """The next that it reads."""
    last: int
    """The token that the predictor reads next: the text's last, or the blank at a start."""
    state: np.ndarray
    """The predictor's, before that."""
    match: Match
    tokens: Tokens = ()
    emissions: tuple[Emission, ...] = ()
    merit: float = 0
    """The log probability of its tokens and blanks, with the bonus."""
    closing: float = 0
    """The highest probability that a closing mark has had since the last word."""
    was_stuck: bool = False
    before: Hypothesis | None = None
    """As it was without its last token."""

    @property
    def key(self) -> tuple[Tokens, int]:
        return self.tokens, self.last


@dataclass
class Search:
    transducer: Transducer
    vocabulary: Vocabulary
    frames: np.ndarray
    first_frame: int
    """The place of `frames` in the utterance."""
    bans: np.ndarray
    boosting: Boosting
    beam_size: int

    def __post_init__(self) -> None:
        self._scored: dict[tuple[Tokens, int], tuple[int, Scores]] = {}  # With the frame of their first row.

    @property
    def start(self) -> Hypothesis:
        return Hypothesis(
            self.first_frame, self.transducer.blank, self.transducer.first_state, self.boosting.root
        )

    def afresh(self, text: Hypothesis) -> Hypothesis:
        """The same text, which the predictor has forgotten."""
        return text._replace(last=self.transducer.blank, state=self.transducer.first_state)

    async def advance(self, beam: Sequence[Hypothesis], until: int) -> Sequence[Hypothesis]:
        """Until every text has read the frames before `until`. The best comes first."""
        while (frame := min(each.frame for each in beam)) < until:
            here = [each for each in beam if each.frame == frame]
            await self._score(here, frame)
            grown = [each for each in beam if each.frame > frame]
            grown += (longer for each in here for longer in self._steps(each))
            grown.sort(key=lambda each: -each.merit)
            distinct: dict[tuple[Tokens, int], Hypothesis] = {}
            for each in grown:
                if each.merit > grown[0].merit - MARGIN and len(distinct) < self.beam_size:
                    distinct.setdefault((each.tokens, each.frame), each)
            beam = list(distinct.values())
        return sorted(beam, key=lambda each: each.match.lent - each.merit)

    async def _score(self, texts: list[Hypothesis], frame: int) -> None:
        self._scored = {key: s for key, s in self._scored.items() if s[0] <= frame < s[0] + len(s[1].tokens)}
        if unscored := [each for each in texts if each.key not in self._scored]:
            ahead = self.frames[frame - self.first_frame :][:FRAMES_AHEAD]
            queries = [Query(each.last, each.state, ahead) for each in unscored]
            for each, scores in zip(unscored, await self.transducer(queries), strict=True):
                self._scored[each.key] = frame, scores

    def _steps(self, text: Hypothesis) -> Iterator[Hypothesis]:
        first, scores = self._scored[text.key]
        row, duration = scores.tokens[text.frame - first], int(scores.durations[text.frame - first].argmax())
        row, limit = row + self.bans, self.transducer.max_symbols
        closing = max(text.closing, float(np.exp(row[self.vocabulary.closing_marks]).sum()))
        is_stuck = not duration and len(text.tokens) >= limit and text.emissions[-limit].frame == text.frame
        for token in self._candidates(row):
            score = float(row[token])
            if token == self.transducer.blank:
                yield text._replace(
                    frame=text.frame + max(duration, 1), merit=text.merit + score, closing=closing
                )
                continue
            match, bonus = self.boosting.step(text.match, token)
            yield Hypothesis(
                text.frame + max(duration, is_stuck),
                token,
                scores.state,
                match,
                (*text.tokens, token),
                (*text.emissions, Emission(text.frame, duration, score)),
                text.merit + score + bonus,
                closing if self.vocabulary.is_mark(token) else 0,
                text.was_stuck or is_stuck,
                text,
            )

    def _candidates(self, row: np.ndarray) -> list[int]:
        if self.beam_size == 1:
            return [int(row.argmax())]
        near = np.flatnonzero(row > row.max() - MARGIN - BONUS)
        return near[np.argsort(-row[near])[: 8 * self.beam_size]].tolist()
