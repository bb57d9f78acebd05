import pytest

from auricle.speech.clips import Pacer


class LateClock:
    """Every sleep lasts 7 ms too long."""

    now = 0.0

    def __call__(self):
        return self.now

    async def sleep(self, seconds):
        self.now += seconds + 0.007


async def send(pacer, clock, chunks):
    times = []
    for _ in range(chunks):
        await pacer.wait(40)
        times.append(clock.now)
    return times


async def test_late_wake_ups_do_not_add_up():
    clock = LateClock()
    times = await send(Pacer(200, clock, clock.sleep), clock, 1_501)
    assert times[5] - times[0] < 0.04
    assert times[-1] - times[0] == pytest.approx(60 - 0.2 + 0.007)


async def test_after_a_stall_only_the_lead_is_sent_at_once():
    clock = LateClock()
    pacer = Pacer(200, clock, clock.sleep)
    await send(pacer, clock, 10)
    clock.now += 5
    assert (pacer.unplayed_ms, pacer.overdue_ms) == (0, 200)
    times = await send(pacer, clock, 26)
    assert times[-1] - times[0] == pytest.approx(1 - 0.2 + 0.007)
