"""Every metric, and the sheet on which a session's observations are kept."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..models import Model
from .recording import Span


class Metric(Model):
    name: str
    layer: Literal["recognition", "gate", "boundaries", "state", "experience"]
    meaning: str
    needs: str
    """What is lacking when it is not available."""
    role: Literal["harm", "delay"] | None = None
    """How it bears on a verdict."""
    unit: Literal["%", "ms", "per turn"] = "%"
    higher_is_better: bool = False
    without_model: bool = False
    """Whether turn detection alone can tell it."""
    from_boundaries: bool = False

    @property
    def scale(self) -> int:
        return 100 if self.unit == "%" else 1

    def show(self, value: float, sign: str = "") -> str:
        decimals = {"ms": 0, "%": 1, "per turn": 2}[self.unit]
        return f"{value:{sign}z.{decimals}f}"


METRICS = {
    name: Metric.model_validate({"name": name, "layer": layer, **fields})
    for layer, metrics in tomllib.loads(Path(__file__).with_name("metrics.toml").read_text("utf-8")).items()
    for name, fields in metrics.items()
}


@dataclass(frozen=True)
class Fault:
    """A place worth listening to."""

    metric: str
    span: Span


@dataclass
class Sheet:
    counts: dict[str, tuple[float, float]] = field(default_factory=dict)
    """How many, out of how many."""
    times: dict[str, list[float]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def count(self, metric: str, hits: float, out_of: float = 1) -> None:
        earlier = self.counts.get(metric, (0, 0))
        self.counts[metric] = (earlier[0] + hits, earlier[1] + out_of)

    def check(self, metric: str, happened: bool, span: Span) -> None:
        """Counts one chance, and notes its place if it went badly."""
        self.count(metric, happened)
        if happened != METRICS[metric].higher_is_better:
            self.faults.append(Fault(metric, span))

    def time(self, metric: str, ms: float) -> None:
        self.times.setdefault(metric, []).append(round(max(ms, 0), 1))

    def keep_only_turn_detection(self) -> None:
        self.counts = {name: count for name, count in self.counts.items() if METRICS[name].without_model}
        self.times = {name: times for name, times in self.times.items() if METRICS[name].without_model}
        self.faults = [fault for fault in self.faults if METRICS[fault.metric].without_model]
