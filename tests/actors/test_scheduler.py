import asyncio
import threading

from auricle.actors.scheduler import Scheduler
from auricle.speech.engines import Request, Transcript
from auricle.speech.jobs import Job
from tests.recordings import silence


class HeldEngine:
    """Holds every job until it is released, so that a queue forms."""

    def __init__(self):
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


async def test_batch_work_leaves_a_worker_free():
    scheduler = Scheduler(engine := HeldEngine(), workers=2)
    tasks = [await submit(scheduler, "batch") for _ in range(3)] + [await submit(scheduler, "partial")]
    engine.released.set()
    await asyncio.gather(*tasks)
    assert sorted(engine.order[:2]) == ["batch", "partial"]
