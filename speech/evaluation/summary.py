"""The figures of many sessions together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .metrics import METRICS, Metric, Sheet
from .trial import Case

PERCENTILES = (50, 95, 99)


@dataclass(frozen=True)
class Figure:
    metric: Metric
    count: int
    """Of what it was measured on. 0 means that it is not available."""
    values: dict[str, float]
    """`value` for a rate, and `p50`, `p95` and `p99` for a time."""
    estimated: bool = False
    lacking: str = ""

    def __str__(self) -> str:
        """The rate, or the median time."""
        if not self.count:
            return "n/a"
        value = self.values["p50" if "p50" in self.values else "value"]
        return f"{'~' * self.estimated}{self.metric.show(value)} {self.metric.unit}"


def summarize(cases: Sequence[Case]) -> dict[str, Figure]:
    return {name: _figure(metric, cases) for name, metric in METRICS.items()}


def all_times(sheets: Sequence[Sheet], name: str) -> list[float]:
    return [time for sheet in sheets for time in sheet.times.get(name, ())]


def _figure(metric: Metric, cases: Sequence[Case]) -> Figure:
    name = metric.name
    measured = [case for case in cases if name in case.sheet.times or name in case.sheet.counts]
    estimated = metric.from_boundaries and any(case.truth.estimated for case in measured)
    if times := all_times([case.sheet for case in measured], name):
        values = {f"p{rank}": round(float(np.percentile(times, rank)), 1) for rank in PERCENTILES}
        return Figure(metric, len(times), values, estimated)
    if total := sum(case.sheet.counts[name][1] for case in measured):
        hits = sum(case.sheet.counts[name][0] for case in measured)
        return Figure(metric, round(total), {"value": round(metric.scale * hits / total, 3)}, estimated)
    has_model = metric.without_model or any(case.model for case in cases)
    return Figure(metric, 0, {}, lacking=metric.needs if has_model else "a model")
