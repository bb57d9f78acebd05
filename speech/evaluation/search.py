"""The search for the VAD settings that cut a set of rehearsed sessions best."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from ..profiles import VadProfile
from .comparison import NOTABLE_DELAY_MS
from .metrics import Sheet
from .rehearsal import Rehearsal

LONGEST_SILENCE_MS = 2_496
CHOICES: dict[str, Sequence[float]] = {
    "threshold": (0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    "hysteresis": (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.45),
    "min_speech_ms": (32, 64, 96, 128, 160, 224, 320),
    "lead_in_ms": (0, 500, 1_000, 1_500),
    "prefix_padding_ms": (200, 300, 400, 500, 600, 800, 1_000),
    "pause_ms": (128, 192, 256, 320, 416, 608),
    "silence_ms": (*range(192, 832, 64), 896, 1_024, 1_248, 1_504, 2_016, LONGEST_SILENCE_MS),
}
# Settings that make up for one another have to move together.
MOVES = (
    ("silence_ms",),
    ("lead_in_ms",),
    ("prefix_padding_ms",),
    ("pause_ms",),
    ("threshold", "hysteresis"),
    ("threshold", "min_speech_ms"),
    ("hysteresis", "silence_ms"),
)
# Costs are in points: one is worth a percent of utterances split.
POINTS_PER_PERCENT = {
    "missed_utterance_rate": 4,
    "clipped_utterance_rate": 2,
    "split_utterance_rate": 1,
    "merged_utterance_rate": 1,
    "false_turn_rate": 0.25,  # The recognizer drops most of these.
}
POINTS_PER_SECOND = {"end_of_utterance_wait_ms": 20, "speech_start_detection_ms": 20}
# More to decode, and a later early transcript.
POINTS_PER_SECOND_OF = {"prefix_padding_ms": 2, "lead_in_ms": 0.2, "pause_ms": 8}
SETBACK_FACTOR = 10  # Falling behind the starting profile in anything costs this much more.
DELAY_MARGIN_MS = 20  # A delay at the very limit would be over it on half of all held-out parts.
MIN_GAIN = 0.3  # A smaller one only fits the chance in these recordings.


def search(
    start: VadProfile, rehearsals: Sequence[Rehearsal], allowed_delay_ms: float = 0
) -> dict[str, float]:
    """The fields to change. It descends from `start`, a setting or a pair at a time."""

    @cache
    def figures(content: str) -> dict[str, float]:
        sheet, profile = Sheet(), VadProfile.model_validate_json(content)
        for rehearsal in rehearsals:
            rehearsal.score(sheet, profile)
        rates = {name: 100 * hits / total for name, (hits, total) in sheet.counts.items()}
        return rates | {name: float(np.median(times)) for name, times in sheet.times.items()}

    def cost(profile: VadProfile) -> float:
        old, new = figures(start.model_dump_json()), figures(profile.model_dump_json())
        points = sum(getattr(profile, name) * weight / 1000 for name, weight in POINTS_PER_SECOND_OF.items())
        for name, weight in POINTS_PER_PERCENT.items():
            change = new.get(name, 0) - old.get(name, 0)
            points += weight * (change + SETBACK_FACTOR * max(change, 0))
        for name, weight in POINTS_PER_SECOND.items():
            change = new.get(name, 0) - old.get(name, 0)
            excess = change + DELAY_MARGIN_MS - max(allowed_delay_ms, NOTABLE_DELAY_MS)
            points += weight * change / 1000 + SETBACK_FACTOR * max(excess, 0)
        return points

    best, settled = start, None
    while best != settled:
        settled = best
        for fields in MOVES:
            candidate = min(_neighbours(best, fields), key=cost)
            best = candidate if cost(candidate) < cost(best) - MIN_GAIN else best
    return {name: getattr(best, name) for name in CHOICES if getattr(best, name) != getattr(start, name)}


def _neighbours(profile: VadProfile, fields: Sequence[str]) -> Iterator[VadProfile]:
    """Every choice of one setting, or the nearest few of two. The nearest come first, and so win ties."""
    choices = [
        sorted({now := getattr(profile, name), *CHOICES[name]}, key=lambda value, now=now: abs(value - now))
        for name in fields
    ]
    for values in product(*(each[: 5 if len(fields) > 1 else None] for each in choices)):
        yield profile.model_copy(update=dict(zip(fields, values, strict=True)))
