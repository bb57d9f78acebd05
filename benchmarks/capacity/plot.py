"""Latency against callers."""

from pathlib import Path

from matplotlib.figure import Figure

from .results import Results
from .scoring import CAPTION_LIMIT_S, FINAL_LIMIT_S
from .step import GRACE_S

PANELS = (
    ("Final after speech ends, p90", "final_p90", FINAL_LIMIT_S),
    ("Longest wait for a caption, p90", "longest_wait_p90", CAPTION_LIMIT_S),
)
SECONDS = (0.5, 1, 2, 5, GRACE_S)


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    set_is_shared = len({step.clip_set for step in results.steps}) == 1
    panels = figure.subplots(1, 2)
    for axes, (title, measure, limit) in zip(panels, PANELS, strict=True):
        for series, steps in results.by_series().items():
            callers = [step.callers for step in steps]
            seconds = [min(getattr(step.score, measure), GRACE_S) for step in steps]
            (line,) = axes.plot(
                callers, seconds, label=series.rpartition(", ")[0] if set_is_shared else series
            )
            faces = [line.get_color() if step.score.holds else "white" for step in steps]
            axes.scatter(callers, seconds, facecolors=faces, edgecolors=line.get_color(), zorder=3)
        axes.axhline(limit, color="grey", linestyle="--", linewidth=1)
        axes.annotate(
            f"limit, {limit:g} s", (0.6, limit), xycoords=("axes fraction", "data"), ha="right", va="bottom"
        )
        axes.set(title=title, xlabel="Callers (a filled point holds)", yscale="log", xlim=(0, None))
        axes.set_yticks(SECONDS, [f"{s:g}{'+' * (s == GRACE_S)} s" for s in SECONDS])
        axes.minorticks_off()
        axes.locator_params(axis="x", integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=120, metadata={"Date": None})
