"""An engine with the threads that run it, in the order that the scheduler gives."""

import threading
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..engines import Request, Transcript
from ..engines.streams import StreamEngine
from ..jobs import Job, Result
from .load import SLOWED
from .open_streams import IDLE_S, OpenStreams
from .scheduler import Scheduler, Step, Task

RECHECK_S = 0.5


@dataclass(eq=False)
class _Task(Task):
    result: Future[Result] = field(default_factory=Future)
    work: Coroutine[Any, Any, Transcript] | None = None
    outcome: Transcript | Exception | None = None


class Workers:
    """Every job of a process goes through one of these: a live call's, an upload's and a command's alike."""

    def __init__(self, engine: StreamEngine) -> None:
        self.engine, self.capabilities = engine, engine.capabilities
        # An engine that shares out the processor itself can put a final first only if it is given it.
        calls = self.capabilities.requests_per_worker
        self._scheduler = Scheduler(engine.workers, time.monotonic, engine.workers // calls * (calls > 1))
        self._streams = OpenStreams(engine, time.monotonic)
        self._threads = ThreadPoolExecutor(engine.workers, "engine")
        self._awake = 0
        self._changed = threading.Condition()
        self._sweep: threading.Timer | None = None

    @property
    def offered(self) -> float:
        with self._changed:
            return self._scheduler.offered

    def submit(self, job: Job) -> Future[Result]:
        """Whatever the engine raises fails this job alone. Cancelling stops it after its present pass."""
        return self._add(job).result

    def transcribe(self, request: Request) -> Transcript:
        """Waits for one request by itself, and raises what the engine raised."""
        task = self._add(Job("", "final" if request.urgent else "batch", request))
        task.result.result()
        if isinstance(task.outcome, Exception):
            raise task.outcome
        assert task.outcome
        return task.outcome

    def _add(self, job: Job) -> _Task:
        task = _Task(job)
        task.result.add_done_callback(lambda _: self._scheduler.drop(task, "it was cancelled"))
        with self._changed:
            self._scheduler.add(task)
            self._wake()
        return task

    def _wake(self) -> None:
        self._changed.notify()
        if self._awake < min(self.engine.workers, len(self._scheduler.tasks)):
            self._awake += 1
            self._threads.submit(self._work)

    def _work(self) -> None:
        """Until no task is left."""
        step, seconds = None, 0.0
        while True:
            with self._changed:
                if step:
                    self._scheduler.finish_step(step, seconds)
                ended, step = self._scheduler.take_ended(), self._scheduler.next_step()
                results = [(task, self._result_of(task)) for task in ended if isinstance(task, _Task)]
                if step and not all(task.is_running for task in self._scheduler.tasks):
                    self._changed.notify()
                elif not (step or ended):
                    if not self._scheduler.tasks:
                        self._retire()
                        return
                    self._changed.wait(RECHECK_S)
            for task, result in results:
                if task.work:
                    task.work.close()
                with suppress(InvalidStateError):  # It was cancelled.
                    task.result.set_result(result)
            if step:
                started = time.perf_counter()
                self._run(step)
                seconds = time.perf_counter() - started

    def _retire(self) -> None:
        self._awake -= 1
        self._changed.notify_all()

    def _run(self, step: Step) -> None:
        first = step.passes[0]
        run = first.run_wide if step.workers > 1 and first.run_wide else first.run

        def outputs(items: list[Any]) -> Sequence[Any]:
            try:
                return [output for _, output in zip(items, run(items), strict=True)]
            except Exception as error:  # One item may be at fault, or all of them too large for the device.
                return [error] if len(items) == 1 else [outputs([item])[0] for item in items]

        for task, output in zip(step.tasks, outputs([each.item for each in step.passes]), strict=True):
            assert isinstance(task, _Task)
            work = task.work = task.work or self._answer(task)
            try:
                task.next = work.throw(output) if isinstance(output, Exception) else work.send(output)
            except StopIteration as end:
                task.next, task.outcome = None, end.value
            except Exception as error:
                task.next, task.outcome = None, error

    async def _answer(self, task: _Task) -> Transcript:
        job = task.job
        with self._changed:
            hasty = job.job_class == "partial" and self._scheduler.meter.slowdown > SLOWED
        request = replace(
            job.request, urgent=task.is_urgent, hasty=hasty, is_abandoned=lambda: bool(task.dropped_for)
        )
        with self._streams.stream_for(job) as stream:
            with self._changed:
                self._sweep_later()
            heard = await (stream.finish if job.is_last else stream.read)(request)
        return heard if heard.model else replace(heard, model=self.capabilities.model)

    def _result_of(self, task: _Task) -> Result:
        meter, outcome = self._scheduler.meter, task.outcome
        result = Result(task.job.id, None, slowdown=meter.slowdown, load=meter.finals)
        if outcome is None or task.started_at is None:
            return replace(result, error=f"Dropped: {task.dropped_for}.", was_dropped=True)
        result = replace(result, queue_ms=1000 * (task.started_at - task.queued_at))
        if isinstance(outcome, Exception):
            return replace(result, error=f"{type(outcome).__name__}: {outcome}")
        return replace(result, transcript=outcome, decode_ms=1000 * (time.monotonic() - task.started_at))

    def _sweep_later(self) -> None:
        """For the streams of turns that ended without a last job."""

        def sweep() -> None:
            self._streams.close_idle()
            with self._changed:
                self._sweep = None
                self._sweep_later()

        if self._streams and not self._sweep:
            self._sweep = threading.Timer(IDLE_S / 2, sweep)
            self._sweep.daemon = True
            self._sweep.start()
