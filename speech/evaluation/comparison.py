"""Whether a candidate is better than a baseline, by a paired bootstrap over sessions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .metrics import METRICS, Metric, Sheet
from .summary import all_times

Verdict = Literal["better", "worse", "trade-off", "inconclusive"]
EXIT_CODES: dict[Verdict, int] = {"better": 0, "worse": 3, "trade-off": 4, "inconclusive": 5}
RESAMPLES = 2_000
MIN_SESSIONS = 6  # Fewer can all fall one way by chance more than one time in twenty.
NOTABLE_DELAY_MS = 40  # Above one window of the VAD.
ERROR_MARGIN = 0.5  # Points of error that a gain in speed may come with: a word here and there.


@dataclass(frozen=True)
class Difference:
    """The candidate's figure less the baseline's, with its 95 % interval if there are enough sessions."""

    metric: Metric
    statistic: str
    baseline: float
    candidate: float
    interval: tuple[float, float] | None

    @property
    def change(self) -> float:
        return self.candidate - self.baseline

    @property
    def loss(self) -> float:
        return -self.change if self.metric.higher_is_better else self.change

    @property
    def label(self) -> str:
        return self.metric.name if self.statistic == "value" else f"{self.metric.name} {self.statistic}"

    @property
    def finding(self) -> Literal["better", "worse"] | None:
        if self.interval is None or self.interval[0] <= 0 <= self.interval[1] or not self.change:
            return None
        if self.metric.unit == "ms" and abs(self.change) < NOTABLE_DELAY_MS:
            return None
        return "worse" if self.loss > 0 else "better"


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    verdict: Verdict
    reason: str


def compare(baseline: Sequence[Sheet], candidate: Sequence[Sheet], allowed_delay_ms: float = 0) -> Comparison:
    """The sheets are those of the same sessions, in the same order."""
    differences = [each for metric in METRICS.values() for each in _differences(metric, baseline, candidate)]
    if len(baseline) < MIN_SESSIONS:
        reason = f"A verdict takes at least {MIN_SESSIONS} sessions, and there are {len(baseline)}."
        return Comparison(differences, "inconclusive", reason)
    return Comparison(differences, *_judge(differences, allowed_delay_ms))


def _judge(differences: Sequence[Difference], allowed_delay_ms: float) -> tuple[Verdict, str]:
    harms = [each for each in differences if each.metric.role == "harm"]
    delays = [each for each in differences if each.metric.role == "delay"]
    cured, harmed = ([each for each in harms if each.finding == way] for way in ("better", "worse"))
    faster = [each for each in delays if each.finding == "better"]
    slower = [each for each in delays if each.finding == "worse" and each.change > allowed_delay_ms]
    # A gain in speed must come at no cost at all, not only at none that is proven.
    doubts = [each for each in harms if each.loss > (ERROR_MARGIN if each.metric.name == "error_rate" else 0)]
    if harmed and not cured:
        return "worse", f"It is worse in {_list(harmed)}." + " Less latency does not pay for that." * bool(
            faster
        )
    if cured and (harmed or slower):
        return "trade-off", f"It is better in {_list(cured)}, but worse in {_list(harmed + slower)}."
    if cured:
        return "better", f"It is better in {_list(cured + faster)}, and not shown to be slower or to do harm."
    if faster and slower:
        return "trade-off", f"It is better in {_list(faster)}, but worse in {_list(slower)}."
    if slower:
        return "worse", f"It is worse in {_list(slower)}, and not shown to be better in anything."
    if faster and doubts:
        return "inconclusive", f"It is faster, but may be worse in {_list(doubts)}. More audio would tell."
    if faster:
        return "better", f"It is better in {_list(faster)}, at no cost."
    return "inconclusive", "No difference is larger than chance."


def _list(differences: Sequence[Difference]) -> str:
    return ", ".join(each.label for each in differences)


def _differences(
    metric: Metric, baseline: Sequence[Sheet], candidate: Sequence[Sheet]
) -> Iterator[Difference]:
    name = metric.name
    pairs = [pair for pair in zip(baseline, candidate, strict=True) if any(_has(each, name) for each in pair)]
    sides = list(zip(*pairs, strict=True))
    if not pairs or not all(any(_has(sheet, name) for sheet in side) for side in sides):
        return
    for statistic in ("p50", "p95") if metric.unit == "ms" else ("value",):
        old, new = (_statistic(metric, statistic, side) for side in sides)
        random, size, interval = np.random.default_rng(0), len(pairs), None
        if size >= MIN_SESSIONS:
            draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
            low, high = np.nanpercentile([new(weights) - old(weights) for weights in draws], (2.5, 97.5))
            interval = (float(low), float(high))
        yield Difference(metric, statistic, old(np.ones(size, int)), new(np.ones(size, int)), interval)


def _has(sheet: Sheet, name: str) -> bool:
    return name in sheet.times or sheet.counts.get(name, (0, 0))[1] > 0


def _statistic(metric: Metric, statistic: str, sheets: Sequence[Sheet]) -> Callable[[np.ndarray], float]:
    """A function of how often each session is drawn."""
    if statistic == "value":
        hits, totals = np.array([sheet.counts.get(metric.name, (0, 0)) for sheet in sheets]).T
        return lambda drawn: float(metric.scale * (drawn @ hits) / ((drawn @ totals) or np.nan))
    times = np.array(all_times(sheets, metric.name))
    order = times.argsort()
    owners = np.repeat(np.arange(len(sheets)), [len(sheet.times.get(metric.name, ())) for sheet in sheets])
    times, owners, share = times[order], owners[order], int(statistic[1:]) / 100

    def percentile(drawn: np.ndarray) -> float:
        sample = np.repeat(times, drawn[owners])  # In order already, which `np.percentile` could not use.
        return (
            float(np.interp(share * (len(sample) - 1), np.arange(len(sample)), sample))
            if len(sample)
            else np.nan
        )

    return percentile
