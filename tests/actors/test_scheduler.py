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
        self.order, self.requests, self.released = [], {}, threading.Event()
        self.begun = threading.Semaphore(0)

    def transcribe(self, request):
        self.order.append(request.prompt)
        self.requests[request.prompt] = request
        self.begun.release()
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


async def test_a_session_that_turns_out_to_be_a_recording_does_not_keep_a_worker_from_itself():
    scheduler = Scheduler(engine := HeldEngine(), workers=2)
    tasks = [await submit(scheduler, "partial", utterance="s:1", expires_in_ms=-1)]
    tasks += [await submit(scheduler, "batch", utterance=f"s:{n}") for n in (1, 2)]
    assert all([await asyncio.to_thread(engine.begun.acquire, timeout=5) for _ in range(2)])
    engine.released.set()
    await asyncio.gather(*tasks)


async def test_an_engine_that_shares_its_workers_gets_more_jobs_but_keeps_room_for_finals():
    scheduler = Scheduler(engine := HeldEngine(requests_per_worker=3), workers=1)
    tasks = [await submit(scheduler, "partial", name) for name in "abc"] + [await submit(scheduler, "final")]
    for _ in range(3):
        await asyncio.to_thread(engine.begun.acquire)
    assert {name: each.urgent for name, each in engine.requests.items()} == {"a": 0, "b": 0, "final": 1}
    tasks[0].cancel()
    await asyncio.sleep(0)
    assert [name for name, each in engine.requests.items() if each.is_abandoned()] == ["a"]
    engine.released.set()
    await asyncio.gather(*tasks[1:])


def test_partials_that_wait_are_slowed_at_once():
    meter = LoadMeter(workers=2)
    for waited_s, slowdown in ((0.1, 1), (0.5, load.MAX_SLOWDOWN)):
        for _ in range(8):
            meter.add_wait(waited_s)
        assert meter.slowdown == slowdown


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
    stages = [stage(callers) for callers in (8, 20, 37, 40)]
    assert [sum(each[:3]) for each in stages] == [0, 1, 2, 3]
    assert [each[3] for each in stages] == pytest.approx([0.4, 1, 1.85, 2], rel=0.1)
