"""The steps measured so far: their file, the search through them, and their tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil, isinf
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from .scoring import Score
from .usage import Cores

PRECISION = 1.15  # The search stops when the first failure is within this factor of the last success.


@dataclass(frozen=True)
class Step:
    system: str
    model: str
    clip_set: str
    callers: int
    seconds: float
    score: Score
    error: float
    error_alone: float | None
    """Of one caller, on the same clips."""
    error_reference: float
    cores: Cores
    idle_cores: Cores
    mb_per_caller: float
    idle_memory_mb: float

    @property
    def series(self) -> str:
        return f"{self.system}, {self.model}, {self.clip_set}"


class Results(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")

    format: Literal[1] = 1
    steps: list[Step] = []

    @classmethod
    def load(cls, path: Path) -> Results:
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def add(self, step: Step, path: Path) -> None:
        """It replaces an earlier measurement of the same thing."""
        others = [old for old in self.steps if (old.series, old.callers) != (step.series, step.callers)]
        self.steps = sorted([*others, step], key=lambda each: (each.series, each.callers))
        path.write_text(self.model_dump_json(indent=1))

    def by_series(self) -> dict[str, list[Step]]:
        return {series: list(steps) for series, steps in groupby(self.steps, lambda step: step.series)}


def bounds(held: dict[int, bool]) -> tuple[int, int | None]:
    """The most callers that held below the fewest that did not, and those fewest."""
    failed = min((callers for callers, holds in held.items() if not holds), default=None)
    return max((callers for callers in held if failed is None or callers < failed), default=0), failed


def next_count(held: dict[int, bool], first: int) -> int | None:
    """How many callers to try, given which numbers have held. None ends the search."""
    most, failed = bounds(held)
    if failed is None:
        return ceil(1.5 * most) or first
    if failed <= max(most + 1, most * PRECISION):
        return None
    return (most + failed) // 2 if most else 2 * failed // 3


HEADER = (
    "| Callers | Holds | Finals | Final, median / p90 / slowest caller | First caption, median / p90 "
    "| Longest wait, p90 | Within 2 s | Error / alone / faster-whisper "
    "| Cores a caller, transcriber / plumbing | MB a caller | Cores, generator / others |\n"
    + "|---" * 11
    + "|"
)


def row(step: Step) -> str:
    score, cores, idle = step.score, step.cores, step.idle_cores
    per_caller = (cores.transcriber - idle.transcriber, cores.plumbing - idle.plumbing)
    cells = (
        step.callers,
        "yes" if score.holds else f"no, {score.failed_callers} cut off" if score.failed_callers else "no",
        f"{score.utterances - score.missing_finals} of {score.utterances}",
        _figures(2, score.final_median, score.final_p90, score.slowest_callers_median) + " s",
        _figures(2, score.first_caption_median, score.first_caption_p90) + " s",
        _figures(2, score.longest_wait_p90) + " s",
        f"{100 * score.share_captioned:.0f} %",
        _figures(1, step.error, step.error_alone, step.error_reference) + " %",
        _figures(3, *(used / step.callers for used in per_caller)),
        _figures(0, step.mb_per_caller),
        _figures(2, cores.generator, cores.others),
    )
    return "| " + " | ".join(map(str, cells)) + " |"


def table(steps: Sequence[Step]) -> Iterator[str]:
    most, failed = bounds({step.callers: step.score.holds for step in steps})
    idle, limit = steps[0].idle_cores, f"not {failed}" if failed else "more were not tried"
    yield f"{steps[0].series}: holds {most} callers, {limit}."
    yield f"Idle: {idle.transcriber + idle.plumbing:.2f} cores and {steps[0].idle_memory_mb:.0f} MB.\n"
    yield HEADER
    yield from map(row, steps)


def _figures(digits: int, *values: float | None) -> str:
    return " / ".join("–" if v is None else "∞" if isinf(v) else f"{v:.{digits}f}" for v in values)
