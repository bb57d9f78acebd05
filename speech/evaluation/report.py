"""The results of one setup or two on the same sessions, and their stored form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from ..errors import AuricleError
from ..gate.policy import Policy
from .comparison import EXIT_CODES, Comparison, compare
from .conditions import Conditions, Problem, Script
from .decisions import Band, Judged, Point, curve, reliability
from .summary import Figure, summarize
from .trial import Case, Setup, Trial

FORMAT = 1
SETUP_ERRORS = ("unsupported", "vad_unavailable", "bad_profile")  # The next session would fare no better.
HEADINGS = {
    "error_rate": "Error",
    "critical_commit_rate": "Critical commits",
    "needless_hold_rate": "Needless holds",
    "missed_utterance_rate": "Missed",
    "clipped_utterance_rate": "Clipped",
    "split_utterance_rate": "Split",
    "false_turn_rate": "False turns",
    "end_of_utterance_wait_ms": "Wait p50",
}
Runner = Callable[[Trial, Sequence[Script]], Iterable[tuple[Script, Case | AuricleError]]]


@dataclass(frozen=True)
class Run:
    cases: list[Case]
    policy: Policy

    @cached_property
    def judged(self) -> list[Judged]:
        return [each for case in self.cases for each in case.judged]

    @cached_property
    def reliability(self) -> list[Band]:
        return reliability(self.judged)

    @cached_property
    def curve(self) -> list[Point]:
        return curve(self.judged, self.policy)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return summarize(self.cases)

    @cached_property
    def by_source(self) -> dict[str, dict[str, Figure]]:
        sources = dict.fromkeys(case.source for case in self.cases)
        return {source: summarize([c for c in self.cases if c.source == source]) for source in sources}

    @property
    def profiles(self) -> dict[str, dict[str, Any]]:
        """The full content of those used, by kind and name."""
        pairs = [case.profiles for case in self.cases if case.profiles]
        used = [pair.vad for pair in pairs] + [pair.transcription for pair in pairs if self.model]
        return {
            key: each.model_dump(mode="json") for key, each in {f"{p.kind}.{p.name}": p for p in used}.items()
        }

    @property
    def model(self) -> str:
        return self.cases[0].model

    @property
    def label(self) -> str:
        names = [profile["name"] for profile in self.profiles.values()]
        return ", ".join([*names, *([self.policy.name, self.model] if self.model else ["no model"])])


@dataclass(frozen=True)
class Report:
    conditions: Conditions
    runs: list[Run]
    """The baseline's, and then the candidate's if there is one."""
    problems: list[Problem]
    comparison: Comparison | None

    @property
    def exit_code(self) -> int:
        return (self.comparison and EXIT_CODES[self.comparison.verdict]) or int(bool(self.problems))

    @property
    def headline(self) -> str:
        cases = self.runs[0].cases
        minutes = sum(case.truth.duration_ms for case in cases) / 60_000
        return (
            f"{len(cases)} session{'s' * (len(cases) != 1)}, {minutes:.1f} min, {self.conditions.describe()}"
        )

    @property
    def columns(self) -> dict[str, str]:
        """The metrics that are shown for each manifest, with their headings."""
        return {
            name: text for name, text in HEADINGS.items() if any(r.figures[name].count for r in self.runs)
        }

    @property
    def notes(self) -> list[str]:
        run, notes = self.runs[0], []
        if any(figure.estimated for figure in run.figures.values()):
            notes.append("~ Where speech has no labelled boundaries, they were estimated from its level.")
        if not run.model:
            notes.append("No model ran, so every turn counts as a final, even one that holds only noise.")
        return notes

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "conditions": self.conditions.model_dump(mode="json"),
            "notes": self.notes,
            "problems": [asdict(problem) for problem in self.problems],
            "comparison": self.comparison and _comparison_json(self.comparison),
            "runs": [_run_json(run) for run in self.runs],
        }


def evaluate(
    scripts: Sequence[Script],
    conditions: Conditions,
    sides: Sequence[tuple[Setup, Runner]],
    allowed_delay_ms: float = 0,
) -> Report:
    """With two sides, both hear the same audio, and a session that fails on either is left out of both."""
    tail_ms = max(setup.tail_ms for setup, _ in sides)
    results = [
        [_as_case(*outcome) for outcome in run(Trial(setup, conditions, tail_ms), scripts)]
        for setup, run in sides
    ]
    problems = list(
        dict.fromkeys(problem for cases in results for case in cases for problem in case.problems)
    )
    played = [cases for cases in zip(*results, strict=True) if all(case.profiles for case in cases)]
    if not played:
        raise AuricleError("bad_manifest", f"No recording could be used. The first: {problems[0].message}")
    by_side = zip(zip(*played, strict=True), sides, strict=True)
    runs = [Run(list(cases), setup.policy) for cases, (setup, _) in by_side]
    sheets = [[case.sheet for case in run.cases] for run in runs]
    comparison = compare(sheets[0], sheets[1], allowed_delay_ms) if len(runs) == 2 else None
    return Report(conditions, runs, problems, comparison)


def _as_case(script: Script, outcome: Case | AuricleError) -> Case:
    if isinstance(outcome, Case):
        return outcome
    if outcome.code in SETUP_ERRORS:
        raise outcome
    return Case(script.name, script.source, [Problem(script.name, f"{script.name}: {outcome}")])


def _run_json(run: Run) -> dict[str, Any]:
    return {
        "model": run.model or None,
        "profiles": list(run.profiles.values()),
        "policy": run.policy.model_dump(mode="json"),
        "reliability": [asdict(band) for band in run.reliability],
        "curve": [asdict(point) for point in run.curve],
        "metrics": _figures_json(run.figures),
        "by_manifest": {source: _figures_json(figures) for source, figures in run.by_source.items()},
        "sessions": [_case_json(case) for case in run.cases],
    }


def _figures_json(figures: dict[str, Figure]) -> dict[str, Any]:
    return {
        name: {"layer": figure.metric.layer, "unit": figure.metric.unit, "available": bool(figure.count)}
        | (
            {"count": figure.count, "estimated": figure.estimated, **figure.values}
            if figure.count
            else {"needs": figure.lacking}
        )
        for name, figure in figures.items()
    }


def _case_json(case: Case) -> dict[str, Any]:
    return {
        "name": case.name,
        "utterances_ms": [[round(time) for time in span] for span in case.truth.utterances],
        "turns": [
            {"span_ms": turn.span, "outcome": turn.outcome, "text": turn.text if case.model else None}
            for turn in case.turns
        ],
        "texts": [
            {"said": r.said, "heard": r.heard, "errors": r.errors, "units": r.size} for r in case.readings
        ],
        "decisions": [_judged_json(each) for each in case.judged],
        "faults": [
            {"metric": f.metric, "span_ms": [round(time) for time in f.span]} for f in case.sheet.faults
        ],
    }


def _judged_json(judged: Judged) -> dict[str, Any]:
    shown = {"verdict", "text", "confidence", "reasons", "start_ms", "end_ms"}
    return judged.decision.model_dump(mode="json", include=shown) | {
        "said": judged.said,
        "mistakes": judged.mistakes,
    }


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    fields = ("statistic", "baseline", "candidate", "change", "interval", "finding")
    differences = [
        {"metric": each.metric.name} | {name: getattr(each, name) for name in fields}
        for each in comparison.differences
    ]
    return {"verdict": comparison.verdict, "reason": comparison.reason, "differences": differences}
