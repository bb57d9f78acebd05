"""Gives a session machine a clock and a transcriber."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from ..speech.jobs import Cancel, Job, Result
from ..speech.session import Input, Output, Session, Tick

Transcribe = Callable[[Job], Awaitable[Result]]
_CLOCK_ORIGIN = time.time() - time.monotonic()


def now_ms() -> float:
    """Unix time that never runs back."""
    return 1000 * (_CLOCK_ORIGIN + time.monotonic())


class Driver:
    def __init__(self, machine: Session, transcribe: Transcribe) -> None:
        self.machine = machine
        self.jobs: dict[str, tuple[Job, asyncio.Task[None]]] = {}
        self.stopped = asyncio.Event()
        self._transcribe = transcribe
        self._loop = asyncio.get_running_loop()
        self._tick: asyncio.TimerHandle | None = None

    def handle(self, input: Input) -> None:
        if self.stopped.is_set():
            return
        now = now_ms()
        try:
            outputs = self.machine.handle(input, now)
        except Exception as error:
            self.stop()
            self._on_failure(now, input, error)
            return
        for output in outputs:
            if isinstance(output, Job):
                self.jobs[output.id] = (output, self._loop.create_task(self._run(output)))
            elif isinstance(output, Cancel) and (running := self.jobs.pop(output.job_id, None)):
                running[1].cancel()
        if self._tick:
            self._tick.cancel()
        if (deadline := self.machine.deadline) is not None:
            self._tick = self._loop.call_later((deadline - now) / 1000, self._on_deadline)
        if self.machine.closed:
            self.stop()
        self._on_outputs(now, input, outputs)

    def stop(self) -> None:
        self.stopped.set()
        if self._tick:
            self._tick.cancel()
        while self.jobs:
            self.jobs.popitem()[1][1].cancel()

    def _on_outputs(self, at: float, input: Input, outputs: list[Output]) -> None:
        raise NotImplementedError

    def _on_failure(self, at: float, input: Input, error: Exception) -> None:
        raise NotImplementedError

    def _on_deadline(self) -> None:
        self.handle(Tick())

    async def _run(self, job: Job) -> None:
        try:
            result = await self._transcribe(job)
        except Exception as error:
            result = Result(job.id, None, f"The transcriber failed: {type(error).__name__}.")
        self.jobs.pop(job.id, None)
        self.handle(result)
