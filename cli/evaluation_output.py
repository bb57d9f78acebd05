"""An evaluation's report in the terminal, and in the files asked for."""

import json
import sys
from dataclasses import astuple
from itertools import groupby
from pathlib import Path

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ..speech.errors import AuricleError
from ..speech.evaluation.comparison import Comparison
from ..speech.evaluation.page import render_page
from ..speech.evaluation.report import Report, Run
from .console import print_error

STDOUT = Path("-")
COLOURS = {"better": "green", "worse": "red"}


class Output:
    def __init__(self, json_path: Path | None, html_path: Path | None) -> None:
        self._json, self._html = json_path, html_path
        for path in filter(None, (json_path, html_path)):  # Now, and not after an hour's work.
            if path.is_dir() or not path.parent.is_dir():
                raise AuricleError("bad_settings", f"{path} must name a file in a folder that exists.")
        file = sys.stderr if STDOUT in (json_path, html_path) else sys.stdout
        width = None if file.isatty() else 160
        self._console = Console(file=file, width=width, markup=False, highlight=False, emoji=False)

    def say(self, line: str, style: str | None = None) -> None:
        self._console.print(line, style=style, soft_wrap=True)

    def show(self, report: Report) -> None:
        self.say(report.headline, "bold")
        if comparison := report.comparison:
            self.say(f"Baseline:  {report.runs[0].label}\nCandidate: {report.runs[1].label}")
            self._console.print(_differences(comparison, report.runs[0]))
        else:
            self.say(report.runs[0].label)
            self._console.print(_layers(report.runs[0]))
        if (run := report.runs[-1]).judged:
            self._console.print(_reliability(run), _curve(run))
        if len(report.runs[0].by_source) > 1:
            self._console.print(_by_manifest(report))
        for note in report.notes:
            self.say(note, "dim")
        for problem in report.problems:
            print_error(problem.message)
        if comparison:
            colour = COLOURS.get(comparison.verdict, "yellow")
            self.say(f"Verdict: {comparison.verdict}. {comparison.reason}", f"bold {colour}")
        if self._json:
            _write(self._json, json.dumps(report.to_json(), ensure_ascii=False, indent=1) + "\n")
        if self._html:
            _write(self._html, render_page(report))


def _table(first: str, *others: str, last: str | None = None) -> Table:
    columns = [Column(first, no_wrap=True), *(Column(name, justify="right") for name in others)]
    return Table(
        *columns, *([] if last is None else [last]), box=SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0)
    )


def _layers(run: Run) -> Table:
    table = _table("", "Value or p50", "p95", "p99", "Of", last="")
    for layer, figures in groupby(run.figures.values(), lambda figure: figure.metric.layer):
        table.add_row(layer.capitalize(), style="bold")
        for figure in figures:
            name, show = f"  {figure.metric.name}", figure.metric.show
            if figure.count:
                tails = [
                    show(figure.values[rank]) if rank in figure.values else "" for rank in ("p95", "p99")
                ]
                table.add_row(name, str(figure), *tails, str(figure.count))
            else:
                table.add_row(name, "not available", "", "", "", f"needs {figure.lacking}", style="dim")
    return table


def _reliability(run: Run) -> Table:
    table = _table("Confidence", "Finals", "Mean", "Right")
    for band in run.reliability:
        table.add_row(
            f"{band.low} to {band.high}", str(band.finals), f"{band.confidence} %", f"{band.right} %"
        )
    return table


def _curve(run: Run) -> Table:
    table = _table("confirm_below", "Wrong commits", "Critical commits", "Needless holds", last="")
    for point in run.curve:
        threshold, *rates = astuple(point)
        mark = run.policy.name if threshold == run.policy.confirm_below else ""
        table.add_row(str(threshold), *(f"{rate} %" for rate in rates), mark)
    return table


def _differences(comparison: Comparison, baseline: Run) -> Table:
    table = _table("", "Baseline", "Candidate", "Change", "95 % interval", last="")
    for layer, differences in groupby(comparison.differences, lambda each: each.metric.layer):
        table.add_row(layer.capitalize(), style="bold")
        for each in differences:
            show, mark = each.metric.show, "~" * baseline.figures[each.metric.name].estimated
            table.add_row(
                f"  {each.label}",
                *(f"{mark}{show(value)}" for value in (each.baseline, each.candidate)),
                show(each.change, "+"),
                " to ".join(show(end, "+") for end in each.interval or ()),
                Text(each.finding or "", COLOURS.get(each.finding or "", "")),
            )
    compared = {each.metric.name for each in comparison.differences}
    if missing := [name for name in baseline.figures if name not in compared]:
        table.caption, table.caption_justify = f"Not available: {', '.join(missing)}.", "left"
    return table


def _by_manifest(report: Report) -> Table:
    table = _table("Manifest", *report.columns.values())
    for source in report.runs[0].by_source:
        sides = [run.by_source[source] for run in report.runs]
        table.add_row(source, *(" → ".join(str(side[name]) for side in sides) for name in report.columns))
    return table


def _write(path: Path, content: str) -> None:
    try:
        if path == STDOUT:
            sys.stdout.write(content)
        else:
            path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise AuricleError("bad_settings", f"{path} cannot be written: {error.strerror}.") from None
