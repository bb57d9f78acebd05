"""Gives a running session its client: input at a pace that it can take, and events to read."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..speech.errors import AuricleError
from ..speech.events import Ack, AnyEvent, AudioStats, Closed, Event, Held, Opened, Playback
from ..speech.session import Connect, Disconnect, End, Input, Output, Recover, Session, Store, Tick
from .driver import Driver, Transcribe, now_ms
from .log import EventLog
from .recorder import Recorder

MAX_UNREAD_EVENTS = 1_000
MAX_UNSTORED = 64
MAX_BARE_CHECKPOINTS = 4  # A later one does as well.
MAX_FEEDS_PER_S = 300  # Each is a message, or about a second of audio.
POLL_S = 15
SILENT_INGRESS_MS = 500
PROBE_S = 1
Observer = Callable[[float, Input, list[AnyEvent]], None]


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

    @cached_property
    def weight(self) -> int:
        """In events of ordinary size."""
        return sum(
            1 + len(each.heard_text) // 1_000 if isinstance(each, Playback) else 1 for each in self.log
        )

    @property
    def reason(self) -> str:
        (closed,) = self.log.after(self.log.cursor - 1)
        assert isinstance(closed, Closed)
        return closed.reason


class LiveSession(Driver):
    def __init__(
        self, machine: Session, opened: Opened, transcribe: Transcribe, recorder: Recorder, idle_s: float
    ) -> None:
        super().__init__(machine, transcribe)
        self.observers: list[Observer] = []
        self.remains: asyncio.Future[Remains] = self._loop.create_future()
        self.log = EventLog()
        self._opened = opened
        self._recorder = recorder
        self._tasks: set[asyncio.Task[None]] = set()
        self._idle_s = idle_s
        self._read_cursor = 0
        self._fed_at = self._stored_at = self._next_feed_at = now_ms()
        self._has_socket = self._is_probing = False
        self._changed = asyncio.Event()
        self._expiry = self._loop.call_later(idle_s, self.handle, End("abandoned"))
        self._watchdog = self._loop.call_later(0, lambda: None)

    @property
    def opened(self) -> Opened:
        state = {"epoch": self.machine.epoch, "contract": self.machine.contract, "ack": self._ack}
        return self._opened.model_copy(update=state)

    def begin(self, recovery: Recover | None) -> None:
        if recovery is None:
            if self._opened.policy:
                self._recorder.stored = self.machine.checkpoint
                self._store(Store(self.machine.checkpoint))
            return
        self._recorder.stored, self._read_cursor = recovery.checkpoint, recovery.cursor
        self.log = EventLog(recovery.cursor)
        self.handle(recovery)
        for latest in {event.item_id: event for event in recovery.missed}.values():
            if isinstance(latest, Held):
                self._spawn(self._recorder.watch(latest, self.handle))

    def resume(self, cursor: int) -> Opened:
        self.log.after(cursor)  # A resume that cannot be served must not fence the old connection.
        self._expire_in(self._idle_s)
        self._has_socket = False
        self.handle(Connect())
        return self.opened

    def disconnect(self, epoch: int, *, lost_audio: bool = False) -> None:
        if epoch == self.machine.epoch:
            self._expire_in(self._opened.resume_window_s)
            self._has_socket = False
            self.handle(Disconnect(lost_audio))

    async def feed(self, epoch: int, inputs: list[Input], slack_ms: float = 0) -> Receipt:
        """Input waits here while the session has too much to transcribe or the client too much to read."""
        self._next_feed_at = max(self._next_feed_at, now_ms() - 1000) + 1000 / MAX_FEEDS_PER_S
        if (early_ms := self._next_feed_at - now_ms()) > 0:
            await asyncio.sleep(early_ms / 1000)
        await self._until(lambda: epoch != self.machine.epoch or not self._is_full)
        self._check_epoch(epoch)
        self._expire_in(self._idle_s)
        self._fed_at = now_ms()
        if self._opened.policy and self._fed_at - self._stored_at > 1000 * self._idle_s:
            self._store(Store(self.machine.checkpoint))  # Or the store would take the session for dead.
        for input in inputs:
            self.handle(input)
        return Receipt(self._ack, self.machine.batch_ms(slack_ms))

    async def events(self, epoch: int, cursor: int, *, is_socket: bool = False) -> list[AnyEvent]:
        """Those after `cursor`, as soon as there are any. Empty after a quiet while."""
        self._check_epoch(epoch)
        self.log.after(cursor)  # Refuses a cursor from the future before waiting for it.
        self._read_cursor = max(self._read_cursor, cursor)
        if is_socket and not self.remains.done():
            self._has_socket, self._is_probing = True, False
            self._watchdog.cancel()
            self._watchdog = self._loop.call_later(2 * POLL_S, self._miss_reader, epoch)
        self._notify()
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_S):
                await self._until(
                    lambda: (
                        epoch != self.machine.epoch
                        or self.log.cursor > cursor
                        or (is_socket and self._is_probing)
                    )
                )
        self._check_epoch(epoch)
        return self.log.after(cursor)

    def _on_outputs(self, at: float, input: Input, outputs: list[Output]) -> None:
        events: list[AnyEvent] = [output for output in outputs if isinstance(output, Event)]
        self.log.extend(events)
        for output in outputs:
            if isinstance(output, Store):
                self._store(output)
        for observe in self.observers:
            observe(at, input, events)
        if self.machine.closed:
            self.remains.set_result(Remains(self.opened, self.log, self.machine.stats))
            self._let_go()
        elif events or not self._is_full:
            self._notify()

    def _on_failure(self, at: float, input: Input, error: Exception) -> None:
        for observe in self.observers:  # So that a replay fails in the same way.
            observe(at, input, [])
        self.remains.set_exception(error)
        self._let_go()

    def _on_deadline(self) -> None:
        if not self._has_socket or now_ms() - self._fed_at < SILENT_INGRESS_MS:
            self.handle(Tick())
        elif not self._is_probing:
            self._is_probing = True
            self._spawn(self._probe(self.machine.epoch, self._fed_at))

    async def _probe(self, epoch: int, fed_at: float) -> None:
        """Audio also stops when the ingress dies. That must not end a turn, as a muted caller would."""
        self._notify()
        try:
            await asyncio.wait_for(self._until(lambda: not self._is_probing), PROBE_S)
        except TimeoutError:
            self._is_probing = False
            if fed_at == self._fed_at:
                self.disconnect(epoch, lost_audio=True)
        self.handle(Tick())

    def _store(self, store: Store) -> None:
        if store.ending or self._recorder.waiting < MAX_BARE_CHECKPOINTS:
            self._stored_at = now_ms()
            self._spawn(self._recorder.record(store, self.handle))

    def _miss_reader(self, epoch: int) -> None:
        """Frees the seat of a quiet session whose ingress has died."""
        if self._has_socket and now_ms() - self._fed_at > 1000 * POLL_S:
            self.disconnect(epoch, lost_audio=True)

    @property
    def _ack(self) -> Ack:
        return self.machine.ack(self._recorder.stored)

    @property
    def _is_full(self) -> bool:
        is_unread = self.log.cursor - self._read_cursor > MAX_UNREAD_EVENTS
        return is_unread or self.machine.congested or self._recorder.waiting > MAX_UNSTORED

    def _check_epoch(self, epoch: int) -> None:
        if epoch != self.machine.epoch:
            raise AuricleError(
                "fenced", f"Another connection has resumed the session, in epoch {self.machine.epoch}."
            )

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: self._notify())

    def _let_go(self) -> None:
        """A timer or a task would keep the ended session in memory. Holds go on in the log."""
        self._expiry.cancel()
        self._watchdog.cancel()
        for task in self._tasks:
            task.cancel()
        self._notify()

    def _expire_in(self, seconds: float) -> None:
        self._expiry.cancel()
        if not self.remains.done():
            self._expiry = self._loop.call_later(seconds, self.handle, End("abandoned"))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self.remains.done() or condition()):
            await self._changed.wait()
        if self.remains.done() and self.remains.exception():
            raise interrupted()

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()


def interrupted() -> AuricleError:
    return AuricleError("interrupted", "The process that held the session has died. Resume the session.", 1)
