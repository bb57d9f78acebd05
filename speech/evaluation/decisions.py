"""How well the gate decided: what it let through, what it held, and whether confidence means what it says."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from ..events import Decision
from ..gate.policy import Policy
from .judging import CRITICAL, Mistake, judge
from .labelling import labels
from .metrics import Sheet
from .scene import Truth
from .turns import Turn

BAND_EDGES = (0, 0.4, 0.6, 0.8, 0.9, 0.95, 1)
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
NO_TURN = {"echo", "backchannel"}  # Rejecting these is right whatever their words.
BY_THRESHOLD = {"confidence", "entity"}


@dataclass(frozen=True)
class Judged:
    """A decision on a final whose words are known."""

    decision: Decision
    said: str
    mistakes: tuple[Mistake, ...]

    @property
    def is_critical(self) -> bool:
        return any(mistake in CRITICAL for mistake in self.mistakes)

    def commits_under(self, policy: Policy) -> bool:
        """`policy` may differ from the one that decided in `confirm_below` and `entities`."""
        decision = self.decision
        if decision.verdict == "reject" or any(each.check not in BY_THRESHOLD for each in decision.reasons):
            return False
        return not any(policy.doubts(decision.confidence, decision.entities))


@dataclass(frozen=True)
class Band:
    """The finals whose confidence is from `low` to `high`. `confidence` and `right` are means, in percent."""

    low: float
    high: float
    finals: int
    confidence: float
    right: float


@dataclass(frozen=True)
class Point:
    """What one threshold would have done. The rates are the metrics of the same names, in percent."""

    confirm_below: float
    wrong_commit_rate: float
    critical_commit_rate: float
    needless_hold_rate: float


def score_decisions(sheet: Sheet, truth: Truth, turns: Sequence[Turn], policy: Policy) -> list[Judged]:
    judged = []
    for turn, said, group in labels(truth, [turn for turn in turns if turn.has_final]):
        if not (decision := turn.decision) or NO_TURN.intersection(each.check for each in decision.reasons):
            continue
        judged.append(each := Judged(decision, said, judge(said, turn.text, group.language, policy.terms)))
        for metric, happened in _chances(each, decision.verdict == "commit"):
            sheet.check(metric, happened, turn.span)
        sheet.count("hold_rate", decision.verdict != "commit")
        if decision.confidence is not None:
            sheet.count("brier_score", (decision.confidence - (not each.mistakes)) ** 2)
    return judged


def reliability(judged: Sequence[Judged]) -> list[Band]:
    known = [(sure, not each.mistakes) for each in judged if (sure := each.decision.confidence) is not None]
    bands = []
    for low, high in pairwise(BAND_EDGES):
        if own := [each for each in known if low <= each[0] < high or each[0] == high == 1]:
            confidence, right = (_percent(column) for column in zip(*own, strict=True))
            bands.append(Band(low, high, len(own), confidence, right))
    return bands


def curve(judged: Sequence[Judged], policy: Policy) -> list[Point]:
    thresholds = sorted({*THRESHOLDS, policy.confirm_below}) if judged else []
    return [point(judged, policy.model_copy(update={"confirm_below": each})) for each in thresholds]


def point(judged: Sequence[Judged], policy: Policy) -> Point:
    chances = [chance for each in judged for chance in _chances(each, each.commits_under(policy))]
    names = ("wrong_commit_rate", "critical_commit_rate", "needless_hold_rate")
    rates = (_percent(happened for metric, happened in chances if metric == name) for name in names)
    return Point(policy.confirm_below, *rates)


def _chances(judged: Judged, commits: bool) -> Iterator[tuple[str, bool]]:
    """Each metric that this final counts in, and whether it counts against the gate."""
    if commits:
        yield "wrong_commit_rate", bool(judged.mistakes)
        yield "critical_commit_rate", judged.is_critical
    if not judged.mistakes:
        yield "needless_hold_rate", not commits


def _percent(values: Iterable[float]) -> float:
    return round(100 * fmean([*values] or [0]), 1)
