"""A report as one HTML page that needs no other file. This works out the geometry, and a template draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .comparison import Difference
from .metrics import METRICS, Metric
from .recognition import Reading
from .recording import Span
from .report import Report
from .summary import all_times
from .text import difference, has_chinese
from .trial import LEVEL_STEP_MS, Case
from .turns import shared_ms

WORST_CASES = 12
WINDOW_MS = 30_000
FLOOR_DB = 70
CURVE_POINTS = 200
SEVERITY = {
    "critical_commit_rate": 4,
    "missed_utterance_rate": 3,
    "false_turn_rate": 2,
    "lost_turn_rate": 2,
    "false_start_rate": 0.2,
}
ERROR_SEVERITY = 2  # Of a text that is wholly wrong. Any other fault that bears on a verdict counts 1.


@dataclass(frozen=True)
class Axis:
    start: float
    end: float

    def at(self, value: float) -> float:
        """In percent of its length."""
        return round(100 * min(max((value - self.start) / (self.end - self.start), 0), 1), 2)

    def shows(self, span: Span) -> bool:
        return shared_ms((self.start, self.end), span) >= 0

    def ticks(self, most: int) -> list[float]:
        rough = (self.end - self.start) / most
        step = next(s for size in (1, 2, 5, 10) if (s := size * 10 ** np.floor(np.log10(rough))) >= rough)
        return (np.arange(np.ceil(self.start / step), np.floor(self.end / step) + 1) * step).tolist()


@dataclass(frozen=True)
class Plot:
    """For each run, the share of the times that are at most so long."""

    metric: Metric
    axis: Axis
    curves: list[str]


@dataclass(frozen=True)
class Timeline:
    cases: Sequence[Case]
    """One session, as each run played it."""
    axis: Axis

    @property
    def outline(self) -> str:
        levels = self.cases[0].levels
        steps = range(
            int(self.axis.start // LEVEL_STEP_MS), min(int(self.axis.end // LEVEL_STEP_MS), len(levels))
        )
        points = [(self.axis.at((at + 0.5) * LEVEL_STEP_MS), max(FLOOR_DB - levels[at], 0.5)) for at in steps]
        mirrored = [*points, *((x, -height) for x, height in reversed(points))]
        return " ".join(f"{x},{50 - 50 * height / FLOOR_DB:.0f}" for x, height in mirrored)


def render_page(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        report=report,
        metrics=METRICS,
        plots=list(_plots(report)),
        timelines=_worst(report),
        marked=_marked,
        interval_axis=_interval_axis,
    )


def _plots(report: Report) -> Iterator[Plot]:
    shares = np.linspace(0, 100, CURVE_POINTS + 1)
    for metric in METRICS.values():
        samples = [all_times([case.sheet for case in run.cases], metric.name) for run in report.runs]
        if longest := max(max(times, default=0) for times in samples):
            axis = Axis(0, 1.05 * longest)
            quantiles = [
                np.percentile(times, shares, method="inverted_cdf") if times else [] for times in samples
            ]
            curves = [
                " ".join(
                    f"{axis.at(time)},{100 - share:g}" for time, share in zip(times, shares, strict=False)
                )
                for times in quantiles
            ]
            yield Plot(metric, axis, [curve and f"0,100 {curve} 100,0" for curve in curves])


def _worst(report: Report) -> list[Timeline]:
    """In a comparison, those in which the two differ most come first."""

    def rank(cases: Sequence[Case]) -> tuple[float, float]:
        severities = [sum(severity for severity, _ in _troubles(case)) for case in cases]
        return max(severities) - min(severities), max(severities)

    sessions = sorted(zip(*(run.cases for run in report.runs), strict=True), key=rank, reverse=True)
    return [Timeline(cases, _window(cases)) for cases in sessions[:WORST_CASES] if rank(cases)[1]]


def _troubles(case: Case) -> Iterator[tuple[float, Span]]:
    for fault in case.sheet.faults:
        yield SEVERITY.get(fault.metric, 1 if METRICS[fault.metric].role else 0.2), fault.span
    for reading in case.readings:
        yield ERROR_SEVERITY * min(reading.errors / max(reading.size, 1), 1), reading.span


def _window(cases: Sequence[Case]) -> Axis:
    """A long session is shown around its worst moment."""
    _, span = max(trouble for case in cases for trouble in _troubles(case))
    duration_ms = cases[0].truth.duration_ms
    start = max(min(span[0] - WINDOW_MS / 3, duration_ms - WINDOW_MS), 0)
    return Axis(start, min(start + WINDOW_MS, duration_ms))


def _marked(reading: Reading) -> Iterator[tuple[str, str, str]]:
    for kind, *texts in difference(reading.said_units, reading.heard_units):
        said, heard = ("".join(unit if has_chinese(unit) else f" {unit} " for unit in text) for text in texts)
        yield kind, said.strip(), heard.strip()


def _interval_axis(each: Difference) -> Axis:
    reach = 1.15 * max(map(abs, (each.change, *(each.interval or ())))) or 1
    return Axis(-reach, reach)
