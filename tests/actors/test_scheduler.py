import asyncio
import threading
from types import SimpleNamespace

import pytest

from auricle.actors import load
from auricle.actors.load import LoadMeter
from auricle.actors.scheduler import Scheduler
from auricle.speech.engines import Capabilities, Request, Transcript
from auricle.speech.jobs import Job
from tests.recordings import silence


class HeldEngine:
    """Holds every job until it is released, so that a queue forms."""

    def __init__(self, requests_per_worker=1):
        self.capabilities = Capabilities(requests_per_worker=requests_per_worker)
        self.order, self.released = [], threading.Event()

    def transcribe(self, request):
        self.order.append(request.prompt)
        assert self.released.wait(10) and request.prompt != "broken"
        return Transcript(request.prompt)


async def submit(scheduler, job_class, name=None, utterance=None, expires_in_ms=None):
    name = name or job_class
    request = Request(silence(0), utterance or name, prompt=name)
    task = asyncio.create_task(scheduler.run(Job(name, job_class, request, expires_in_ms)))
    await asyncio.sleep(0)
    return task


async def test_finals_go_before_earlies_partials_and_batch_work():
    scheduler = Scheduler(engine := HeldEngine(), workers=1)
    tasks = [await submit(scheduler, "final", "running")]
    tasks += [await submit(scheduler, job_class) for job_class in ("batch", "partial", "early", "final")]
    engine.released.set()
    await asyncio.gather(*tasks)
    assert engine.order == ["running", "final", "early", "partial", "batch"]


async def test_overtaken_expired_and_cancelled_jobs_never_run_and_a_broken_one_fails_alone():
    scheduler = Scheduler(engine := HeldEngine(), workers=1)
    broken = await submit(scheduler, "final", "broken")
    overtaken = await submit(scheduler, "partial", "overtaken", utterance="a")
    expired = await submit(scheduler, "partial", "expired", expires_in_ms=0)
    (await submit(scheduler, "final", "cancelled")).cancel()
    wanted = await submit(scheduler, "early", utterance="a")
    engine.released.set()
    results = await asyncio.gather(broken, overtaken, expired, wanted)
    assert [result.transcript for result in results] == [None, None, None, Transcript("early")]
    assert engine.order == ["broken", "early"]


@pytest.mark.parametrize("background", ["batch", "shadow"])
async def test_background_work_takes_every_worker_only_while_nobody_is_live(background):
    async def running_at_once(*job_classes):
        engine.order.clear()
        engine.released.clear()
        tasks = [await submit(scheduler, job_class) for job_class in job_classes]
        await asyncio.sleep(0.05)
        running = sorted(engine.order)
        engine.released.set()
        await asyncio.gather(*tasks)
        return running

    scheduler = Scheduler(engine := HeldEngine(), workers=2)
    assert await running_at_once(background, background, "partial") == [background] * 2
    assert await running_at_once(background, background, "partial") == sorted([background, "partial"])


def test_under_rising_load_partials_slow_down_then_stop_and_only_then_are_callers_refused(monkeypatch):
    def stage(callers):
        """Each second, a caller brings 40 ms of finals and 60 ms of partials at the full rate."""
        meter = LoadMeter(workers=2)
        for _ in range(600):
            clock.now += 0.1
            meter.add("final", callers * 0.004)
            meter.add("partial", None if meter.stops_partials else callers * 0.006 / meter.slowdown)
        return meter.slowdown > 1, meter.stops_partials, meter.finals > load.FULL, meter.offered

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(load, "time", clock)
    stages = [stage(callers) for callers in (8, 20, 35, 40)]
    assert [sum(each[:3]) for each in stages] == [0, 1, 2, 3]
    assert [each[3] for each in stages] == pytest.approx([0.4, 1, 1.75, 2], rel=0.1)
