"""Gives the session machine a clock, a transcriber and readers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from ..speech.errors import AuricleError
from ..speech.events import Ack, AnyEvent, AudioStats, Opened
from ..speech.gate.downstream import Store
from ..speech.jobs import Cancel, Job, Result
from ..speech.session import Connect, Disconnect, End, Input, Session, Tick
from .log import EventLog
from .recorder import Recorder

MAX_UNREAD_EVENTS = 1_000
POLL_S = 15
_CLOCK_ORIGIN = time.time() - time.monotonic()


def now_ms() -> float:
    """Unix time that never runs back."""
    return 1000 * (_CLOCK_ORIGIN + time.monotonic())


@dataclass(frozen=True)
class Receipt:
    ack: Ack
    batch_ms: float
    """How much audio to gather before handing over more."""


@dataclass(frozen=True)
class Remains:
    """All that a client can still ask of a session that has ended."""

    opened: Opened
    log: EventLog
    stats: dict[str, AudioStats]


class LiveSession:
    def __init__(
        self,
        machine: Session,
        opened: Opened,
        transcribe: Callable[[Job], Awaitable[Result]],
        recorder: Recorder,
        idle_s: float,
    ) -> None:
        self.machine = machine
        self._opened = opened
        self._transcribe = transcribe
        self._recorder = recorder
        self._recordings: set[asyncio.Task[None]] = set()
        self._idle_s = idle_s
        self._loop = asyncio.get_running_loop()
        self.remains: asyncio.Future[Remains] = self._loop.create_future()
        self.log = EventLog()
        self._read_cursor = 0
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._changed = asyncio.Event()
        self._tick: asyncio.TimerHandle | None = None
        self._expiry = self._loop.call_later(idle_s, self.handle, End("abandoned"))

    @property
    def opened(self) -> Opened:
        machine = self.machine
        state = {"epoch": machine.epoch, "contract": machine.contract, "ack": machine.ack}
        return self._opened.model_copy(update=state)

    def resume(self, cursor: int) -> Opened:
        self.log.after(cursor)  # A resume that cannot be served must not fence the old connection.
        self._expire_in(self._idle_s)
        self.handle(Connect())
        return self.opened

    def disconnect(self, epoch: int) -> None:
        if epoch == self.machine.epoch:
            self._expire_in(self._opened.resume_window_s)
            self.handle(Disconnect())

    async def feed(self, epoch: int, inputs: list[Input]) -> Receipt:
        """Input waits here while the session has too much to transcribe or the client too much to read."""
        await self._until(lambda: epoch != self.machine.epoch or not self._is_full)
        self._check_epoch(epoch)
        self._expire_in(self._idle_s)
        for input in inputs:
            self.handle(input)
        return Receipt(self.machine.ack, self.machine.batch_ms)

    async def events(self, epoch: int, cursor: int) -> list[AnyEvent]:
        """Those after `cursor`, as soon as there are any. Empty after a quiet while."""
        self._check_epoch(epoch)
        self.log.after(cursor)  # Refuses a cursor from the future before waiting for it.
        self._read_cursor = max(self._read_cursor, cursor)
        self._notify()
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_S):
                await self._until(lambda: epoch != self.machine.epoch or self.log.cursor > cursor)
        self._check_epoch(epoch)
        return self.log.after(cursor)

    def handle(self, input: Input) -> None:
        if self.remains.done():
            return
        try:
            outputs = self.machine.handle(input, now_ms())
        except Exception as error:  # The directory replaces this actor, and the client is told.
            self.remains.set_exception(error)
            raise
        for output in outputs:
            if isinstance(output, Job):
                self._jobs[output.id] = self._loop.create_task(self._run(output))
            elif isinstance(output, Store):
                self._recordings.add(
                    task := self._loop.create_task(self._recorder.record(output.decision, self.handle))
                )
                task.add_done_callback(self._recordings.discard)
            elif not isinstance(output, Cancel):
                self.log.append(output)
            elif task := self._jobs.pop(output.job_id, None):
                task.cancel()
        if self._tick:
            self._tick.cancel()
        if (deadline := self.machine.deadline) is not None:
            self._tick = self._loop.call_later((deadline - now_ms()) / 1000, self.handle, Tick())
        if self.machine.closed:
            self._expiry.cancel()
            for task in self._recordings:  # They only watch holds, which go on in the log.
                task.cancel()
            self.remains.set_result(Remains(self.opened, self.log, self.machine.stats))
        self._notify()

    async def _run(self, job: Job) -> None:
        try:
            result = await self._transcribe(job)
        except Exception as error:
            result = Result(job.id, None, f"The transcriber failed: {type(error).__name__}.")
        self._jobs.pop(job.id, None)
        self.handle(result)

    @property
    def _is_full(self) -> bool:
        return self.machine.congested or self.log.cursor - self._read_cursor > MAX_UNREAD_EVENTS

    def _check_epoch(self, epoch: int) -> None:
        if epoch != self.machine.epoch:
            raise AuricleError(
                "fenced", f"Another connection has resumed the session, in epoch {self.machine.epoch}."
            )

    def _expire_in(self, seconds: float) -> None:
        self._expiry.cancel()
        if not self.remains.done():  # A timer would keep the ended session in memory.
            self._expiry = self._loop.call_later(seconds, self.handle, End("abandoned"))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self.remains.done() or condition()):
            await self._changed.wait()

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()
