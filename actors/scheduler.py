"""Decides which job an engine's workers do next. Serve's router has no priorities, so this does."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from ..speech.engines import Engine
from ..speech.jobs import Job, JobClass, Result, run_job

# A job ranks as if it had come this much later. A partial expires before it could outrank a final, and
# batch work, which never expires, is put off but not starved.
HANDICAP_MS: dict[JobClass, float] = {"final": 0, "early": 500, "partial": 5_000, "batch": 10_000}


@dataclass(eq=False)
class _Entry:
    job: Job
    queued_at: float
    result: asyncio.Future[Result]

    @property
    def waited_ms(self) -> float:
        return 1000 * (time.monotonic() - self.queued_at)


class Scheduler:
    """The queue needs no bound of its own: each session has only a few jobs out at a time."""

    def __init__(self, engine: Engine, workers: int) -> None:
        self._engine = engine
        self._workers = workers
        self._threads = ThreadPoolExecutor(workers, "engine")
        self._waiting: list[_Entry] = []
        self._running: list[_Entry] = []

    async def run(self, job: Job) -> Result:
        for older in self._waiting:
            if (
                older.job.job_class == "partial"
                and older.job.request.utterance_id == job.request.utterance_id
            ):
                _drop(older, "newer audio has come")
        entry = _Entry(job, time.monotonic(), asyncio.get_running_loop().create_future())
        self._waiting.append(entry)
        self._dispatch()
        return await entry.result

    def _dispatch(self) -> None:
        for entry in self._waiting:
            if entry.job.expires_in_ms is not None and entry.waited_ms > entry.job.expires_in_ms:
                _drop(entry, "it expired in the queue")
        self._waiting = [entry for entry in self._waiting if not entry.result.done()]
        while len(self._running) < self._workers and (entry := self._next()):
            self._waiting.remove(entry)
            self._running.append(entry)
            work = self._threads.submit(run_job, self._engine, entry.job, entry.waited_ms)
            asyncio.wrap_future(work).add_done_callback(partial(self._finish, entry))

    def _next(self) -> _Entry | None:
        # A job cannot be interrupted, so batch work leaves one worker to live callers.
        batch_allowed = sum(e.job.job_class == "batch" for e in self._running) < max(self._workers - 1, 1)
        eligible = (entry for entry in self._waiting if batch_allowed or entry.job.job_class != "batch")
        return min(eligible, key=lambda e: 1000 * e.queued_at + HANDICAP_MS[e.job.job_class], default=None)

    def _finish(self, entry: _Entry, work: asyncio.Future[Result]) -> None:
        self._running.remove(entry)
        if not entry.result.done():
            entry.result.set_result(work.result())
        self._dispatch()


def _drop(entry: _Entry, cause: str) -> None:
    if not entry.result.done():
        entry.result.set_result(Result(entry.job.id, None, f"Dropped: {cause}."))
