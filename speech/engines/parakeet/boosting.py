"""Favours phrases in a search. A transducer has no prompt to show them in."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..model import Tokens

BONUS = 2.0
"""In log probability, for each token of a phrase."""


@dataclass(eq=False)
class Match:
    """The start of one or more phrases."""

    following: dict[int, Match] = field(default_factory=dict)
    lent: float = 0
    """The bonus that a text has had for it, and loses if it goes on otherwise."""


class Boosting:
    def __init__(self, phrases: Iterable[Tokens] = ()) -> None:
        self.root = Match()
        whole = set(filter(None, phrases))
        for phrase in whole:
            match = self.root
            for length, token in enumerate(phrase, 1):
                lent = 0 if phrase[:length] in whole else match.lent + BONUS
                match = match.following.setdefault(token, Match(lent=lent))

    def step(self, match: Match, token: int) -> tuple[Match, float]:
        """Where a text stands after `token`, and what that does to its bonus."""
        if token in match.following:
            return match.following[token], BONUS
        if token in self.root.following:
            return self.root.following[token], BONUS - match.lent
        return self.root, -match.lent
