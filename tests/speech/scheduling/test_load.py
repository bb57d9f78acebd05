import pytest

from auricle.speech.scheduling.load import FULL, MAX_SLOWDOWN, LoadMeter


def test_partials_that_wait_are_slowed_at_once():
    meter = LoadMeter(2, lambda: 0)
    for waited_s, slowdown in ((0.1, 1), (0.5, MAX_SLOWDOWN)):
        for _ in range(8):
            meter.add_wait(waited_s)
        assert meter.slowdown == slowdown


def test_under_rising_load_partials_slow_down_then_stop_and_only_then_are_callers_refused():
    def stage(callers):
        """Each second, a caller brings 40 ms of finals and 60 ms of partials at the full rate."""
        now = 0
        meter = LoadMeter(2, lambda: now)
        for _ in range(600):
            now += 0.1
            meter.add("final", callers * 0.004)
            meter.add("partial", None if meter.stops_partials else callers * 0.006 / meter.slowdown)
        return meter.slowdown > 1, meter.stops_partials, meter.finals > FULL, meter.offered

    stages = [stage(callers) for callers in (8, 20, 37, 40)]
    assert [sum(each[:3]) for each in stages] == [0, 1, 2, 3]
    assert [each[3] for each in stages] == pytest.approx([0.4, 1, 1.85, 2], rel=0.1)
