import numpy as np
import pytest

from auricle.speech.evaluation.comparison import compare
from auricle.speech.evaluation.metrics import Sheet


def sheets(wait_ms=600, split=4, clipped=0, count=40):
    return [
        Sheet(
            {"split_utterance_rate": (at < split, 1), "clipped_utterance_rate": (at < clipped, 1)},
            {"end_of_utterance_wait_ms": [wait_ms + at]},
        )
        for at in range(count)
    ]


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ({}, {}, "inconclusive"),
        ({}, {"wait_ms": 580}, "inconclusive"),
        ({}, {"wait_ms": 400}, "better"),
        ({}, {"wait_ms": 400, "clipped": 10}, "worse"),
        ({}, {"wait_ms": 400, "clipped": 1}, "inconclusive"),
        ({}, {"wait_ms": 800}, "worse"),
        ({"split": 15}, {}, "better"),
        ({"split": 15}, {"wait_ms": 800}, "trade-off"),
        ({"split": 15}, {"clipped": 10}, "trade-off"),
        ({"count": 5}, {"wait_ms": 300, "count": 5}, "inconclusive"),
    ],
)
def test_the_verdict(baseline, candidate, verdict):
    assert compare(sheets(**baseline), sheets(**candidate)).verdict == verdict


def test_an_allowed_delay_is_not_held_against_a_cure():
    verdicts = [compare(sheets(split=15), sheets(wait_ms=800), allowed).verdict for allowed in (150, 250)]
    assert verdicts == ["trade-off", "better"]


def test_the_interval_is_that_of_the_paired_differences():
    """Sessions differ far more than the two sides do, so an unpaired interval would be many times as wide."""
    random = np.random.default_rng(0)
    old = random.integers(0, 80, 200)
    new = old + random.integers(0, 4, 200)
    (each,) = compare(*([Sheet({"error_rate": (n, 100)}) for n in side] for side in (old, new))).differences
    margin = 1.96 * (new - old).std() / np.sqrt(200)
    assert each.change == pytest.approx((new - old).mean())
    assert each.interval == pytest.approx((each.change - margin, each.change + margin), abs=0.02)
