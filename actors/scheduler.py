"""Decides which job an engine's workers do next. Serve's router has no priorities, so this does."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from ..speech.engines import Engine
from ..speech.jobs import URGENT, Job, JobClass, Result, run_job
from .load import COMFORTABLE, MEMORY_S, LoadMeter

# A job ranks as if it had come this much later. A partial expires before it could outrank a final, and
# batch work, which never expires, is put off but not starved.
HANDICAP_MS: dict[JobClass, float] = {
    "final": 0,
    "early": 500,
    "partial": 5_000,
    "batch": 10_000,
    "shadow": 60_000,
}
BACKGROUND = ("batch", "shadow")
LIVE_MEMORY_S = 30
BATCH_TURN_S = 5  # However busy live callers keep the workers, a batch job starts this often.
PATIENT_NICENESS = 5  # So that passing audio and results on takes its time from these, and not from finals.
RECHECK_S = 0.5


@dataclass(eq=False)
class _Entry:
    job: Job
    queued_at: float
    result: asyncio.Future[Result]
    worked_s: float = 0

    @property
    def rank(self) -> float:
        return 1000 * self.queued_at + HANDICAP_MS[self.job.job_class]

    @property
    def waited_ms(self) -> float:
        return 1000 * (time.monotonic() - self.queued_at)


class Scheduler:
    """The queue needs no bound of its own: each session has only a few jobs out at a time."""

    def __init__(self, engine: Engine, workers: int) -> None:
        self._engine = engine
        self._workers = workers
        self._places = workers * engine.capabilities.requests_per_worker
        self._urgent_threads = ThreadPoolExecutor(self._places, "final")
        self._patient_threads = ThreadPoolExecutor(self._places, "engine", os.nice, (PATIENT_NICENESS,))
        self._waiting: list[_Entry] = []
        self._running: list[_Entry] = []
        self._meter = LoadMeter(workers)
        self._charged_at = time.monotonic()
        self._live_at: dict[str, float] = {}  # By session.
        self._batch_at = float("-inf")
        self._recheck: asyncio.TimerHandle | None = None

    @property
    def offered(self) -> float:
        """In replicas. A backlog adds up to one more."""
        waited_s = sum(e.waited_ms for e in self._waiting if e.job.job_class in URGENT) / 1000
        return self._meter.offered + min(waited_s / self._workers / MEMORY_S, 1)

    async def run(self, job: Job) -> Result:
        for older in self._waiting:
            if (
                older.job.job_class == "partial"
                and older.job.request.utterance_id == job.request.utterance_id
            ):
                self._drop(older, "newer audio has come")
        entry = _Entry(job, time.monotonic(), asyncio.get_running_loop().create_future())
        session = job.request.utterance_id.partition(":")[0]
        if job.job_class not in BACKGROUND:
            self._live_at[session] = entry.queued_at
        elif job.job_class == "batch":  # A recording's first seconds pass for a live call.
            self._live_at.pop(session, None)
        if job.job_class == "partial" and self._meter.stops_partials:
            self._drop(entry, "the transcriber is overloaded")
        self._waiting.append(entry)
        self._dispatch()
        return replace(await entry.result, slowdown=self._meter.slowdown, load=self._meter.finals)

    def _dispatch(self) -> None:
        for entry in self._waiting:
            if entry.job.expires_in_ms is not None and entry.waited_ms > entry.job.expires_in_ms:
                self._drop(entry, "it expired in the queue")
        self._waiting = [entry for entry in self._waiting if not entry.result.done()]
        self._charge()
        while len(self._running) < self._places and (entry := self._next()):
            self._waiting.remove(entry)
            self._running.append(entry)
            if entry.job.job_class == "batch":
                self._batch_at = time.monotonic()
            threads = self._urgent_threads if entry.job.job_class in URGENT else self._patient_threads
            work = threads.submit(run_job, self._engine, entry.job, entry.waited_ms, entry.result.done)
            asyncio.wrap_future(work).add_done_callback(partial(self._finish, entry))
        if self._recheck:
            self._recheck.cancel()
        if self._waiting:  # Time alone can let background work start, or make it expire.
            self._recheck = asyncio.get_running_loop().call_later(RECHECK_S, self._dispatch)

    def _next(self) -> _Entry | None:
        allowed = URGENT
        if len(self._running) < max(self._places - self._workers, self._workers):  # The rest are for finals.
            allowed += ("partial", *self._allowed_background())
        eligible = (entry for entry in self._waiting if entry.job.job_class in allowed)
        return min(eligible, key=lambda entry: entry.rank, default=None)

    def _allowed_background(self) -> tuple[JobClass, ...]:
        """A job cannot be interrupted, so background work takes only workers that live callers can spare."""
        now, running = time.monotonic(), sum(e.job.job_class in BACKGROUND for e in self._running)
        self._live_at = {session: at for session, at in self._live_at.items() if now - at <= LIVE_MEMORY_S}
        if not self._live_at:
            return BACKGROUND
        left = self._workers - running - 1
        if left > 0 and self._meter.live * self._workers < COMFORTABLE * left:
            return BACKGROUND
        is_quiet = self._workers == 1 and self._meter.live < COMFORTABLE / 2
        return ("batch",) if not running and (is_quiet or now - self._batch_at > BATCH_TURN_S) else ()

    def _charge(self) -> None:
        """Of more jobs than workers, the first in rank are worked on. The others wait, or ride along."""
        now = time.monotonic()
        for entry in sorted(self._running, key=lambda entry: entry.rank)[: self._workers]:
            entry.worked_s += now - self._charged_at
        self._charged_at = now

    def _finish(self, entry: _Entry, work: asyncio.Future[Result]) -> None:
        self._charge()
        self._running.remove(entry)
        self._meter.add(entry.job.job_class, entry.worked_s)
        if entry.job.job_class == "partial":
            self._meter.add_wait(entry.waited_ms / 1000 - entry.worked_s)
        if not entry.result.done():
            entry.result.set_result(work.result())
        self._dispatch()

    def _drop(self, entry: _Entry, cause: str) -> None:
        if not entry.result.done():
            self._meter.add(entry.job.job_class, None)
            entry.result.set_result(Result(entry.job.id, None, f"Dropped: {cause}.", was_dropped=True))
