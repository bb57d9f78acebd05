"""How a protocol adapter talks to a session: audio in batches, events as they happen."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

from ray.exceptions import RayActorError, RayTaskError
from ray.serve.handle import DeploymentHandle

from ..speech.contract import MAX_FRAME_MS, Frame, Framer
from ..speech.errors import AuricleError
from ..speech.events import Ack, AnyEvent, AudioStats, Closed, Opened
from ..speech.messages import Configure, Control, Open
from ..speech.profiles import Profiles
from ..speech.session import Frames, Input
from ..speech.session.machine import BATCH_MS
from .live import Receipt, Remains
from .pool import ActorHandle
from .session import SessionEnded

MAX_BATCH_FRAMES = 500
MAX_BATCH_BYTES = 1 << 20
MAX_HOLD_S = 0.12  # When frames stop, those gathered go on after this long.
LAST_FLUSH_S = 10
_background: set[asyncio.Task[None]] = set()


class Connection:
    """One epoch of one session. An actor call costs far more than a frame, so frames travel together."""

    def __init__(self, directory: DeploymentHandle, host: ActorHandle | Remains, opened: Opened) -> None:
        self.opened = opened
        self.ack = opened.ack
        self.on_ack: Callable[[Ack], Awaitable[None]] | None = None
        self._directory = directory
        self._host = host
        self._closed = False
        self._framers = [Framer(opened.contract, opened.session_id, n) for n in range(len(opened.ack.tracks))]
        self._batch: list[Frame] = []
        self._gathered_ms = 0.0
        self._gathered_bytes = 0
        self._wanted_ms: float = BATCH_MS
        self._in_order = asyncio.Lock()
        self._hold: asyncio.TimerHandle | None = None

    @classmethod
    async def open(cls, directory: DeploymentHandle, request: Open, call_ids: Sequence[str] = ()) -> Self:
        """Under `call_ids`, the holder of the API key can follow the session's events."""
        return cls(directory, *await unwrap(directory.open.remote(request, call_ids)))

    @classmethod
    async def attach(
        cls, directory: DeploymentHandle, session_id: str, token: str, *, resume_from: int | None = None
    ) -> Self:
        """Joins the session's present epoch, or with a cursor to resume from, begins the next."""
        host = await unwrap(directory.find.remote(session_id, token))
        if not isinstance(host, Remains):
            with suppress(SessionEnded):
                if resume_from is None:
                    return cls(directory, host, await unwrap(host.describe.remote(session_id)))
                return cls(directory, host, await unwrap(host.resume.remote(session_id, resume_from)))
            host = await unwrap(directory.find_remains.remote(session_id, token))
        return cls(directory, host, host.opened)

    async def send(self, frames: Iterable[Frame]) -> None:
        """Waits while the session cannot take more."""
        try:
            for frame in frames:
                self._batch.append(frame)
                self._gathered_ms += frame.duration_ms
                self._gathered_bytes += len(frame.payload)
                full = len(self._batch) >= MAX_BATCH_FRAMES or self._gathered_bytes >= MAX_BATCH_BYTES
                if full or self._gathered_ms >= MAX_FRAME_MS:
                    await self.flush()
        finally:
            if self._batch and not self._hold:
                self._hold = asyncio.get_running_loop().call_later(
                    MAX_HOLD_S, lambda: _in_background(self.flush())
                )
        if self._batch and self._gathered_ms >= self._wanted_ms:
            await self.flush()

    async def send_audio(self, audio: bytes, track: int = 0, capture_ts_ms: float | None = None) -> None:
        """For protocols that have no frames of their own."""
        await self.send(self._framers[track].frames(audio, self.opened.epoch, capture_ts_ms))

    @property
    def sent_ms(self) -> float:
        """How much `send_audio` has sent on the first track."""
        return self._framers[0].next_ts_ms

    async def configure(self, request: Configure) -> Profiles:
        """Raises if the request is refused, where a plain message would get an event later."""
        if (profiles := await self._call("resolve", request)) is None:
            raise AuricleError("session_ended", "The session has ended.")
        await self.flush(request)
        if request.audio:
            for framer in self._framers:
                framer.reformat(request.audio)
        return profiles

    async def flush(self, *messages: Control) -> None:
        """Hands over the gathered audio, then `messages`."""
        async with self._in_order:
            if self._hold:
                self._hold.cancel()
            inputs: list[Input] = [Frames(self._batch), *messages] if self._batch else [*messages]
            self._batch, self._gathered_ms, self._gathered_bytes, self._hold = [], 0, 0, None
            receipt: Receipt | None = await self._call("feed", self.opened.epoch, inputs) if inputs else None
            if receipt:
                self.ack, self._wanted_ms = receipt.ack, receipt.batch_ms
                if self.on_ack:
                    await self.on_ack(receipt.ack)

    async def events(self, cursor: int = 0) -> AsyncIterator[list[AnyEvent]]:
        """The events after `cursor` in batches, to the last. An empty batch marks a quiet while."""
        while (events := await self._call("events", self.opened.epoch, cursor)) is not None:
            self._closed = bool(events) and isinstance(events[-1], Closed)
            yield events
            if self._closed:
                return
            cursor += len(events)
        assert isinstance(self._host, Remains)
        yield self._host.log.after(cursor)

    async def dialogue(self) -> list[AnyEvent]:
        """The decisions and playback states among the events that are kept."""
        return await self._call("dialogue") or []

    async def stats(self) -> dict[str, AudioStats]:
        if stats := await self._call("stats"):
            return stats
        assert isinstance(self._host, Remains)
        return self._host.stats

    def disconnect(self) -> None:
        """Leaves the session to be resumed."""
        self._leave("disconnect", self.opened.epoch)

    def hang_up(self) -> None:
        """Ends the session, which still finishes its turns."""
        self._leave("end", "requested")

    def _leave(self, method: str, argument: object) -> None:
        """Does not wait, since the adapter may have been cancelled."""

        async def leave() -> None:
            with suppress(TimeoutError):  # A session that nobody reads takes no more input.
                await asyncio.wait_for(self.flush(), LAST_FLUSH_S)
            await self._call(method, argument)

        self.on_ack = None
        if not self._closed:
            _in_background(leave())

    async def _call(self, method: str, *arguments: Any) -> Any:
        """None once the session has ended."""
        session_id = self.opened.session_id
        if not isinstance(self._host, Remains):
            with suppress(SessionEnded):
                return await unwrap(getattr(self._host, method).remote(session_id, *arguments))
            self._host = await unwrap(self._directory.find_remains.remote(session_id, self.opened.token))
        return None


async def unwrap(call: Awaitable[Any]) -> Any:
    """Awaits a remote call, and raises its errors without Ray's wrapping."""
    try:
        return await call
    except RayTaskError as wrapped:
        error: BaseException = wrapped
        while isinstance(error, RayTaskError):
            error = error.cause
        raise error from None
    except RayActorError:
        raise AuricleError("session_lost", "The process that held the session has died.") from None


def _in_background(work: Coroutine[Any, Any, None]) -> None:
    """For work whose failure, if the client is still there, reaches it through `events` too."""
    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
