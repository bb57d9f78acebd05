"""How a protocol adapter talks to a session: audio in batches, events as they happen."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

from ray.serve.handle import DeploymentHandle

from ..speech.audio.sequencer import MIN_PAUSE_MS
from ..speech.contract import MAX_FRAME_MS, Frame, Framer
from ..speech.errors import AuricleError
from ..speech.events import Ack, AnyEvent, AudioStats, Closed, Opened
from ..speech.messages import MAX_TRACKS, Configure, Control, Open
from ..speech.profiles import Profiles
from ..speech.resend import Sent
from ..speech.session import Frames, Input
from ..speech.session.track import BATCH_MS
from . import hotline
from .calls import ActorHandle, in_background, unwrap
from .directory import Caller
from .live import Receipt, Remains, interrupted
from .session import SessionEnded

MAX_BATCH_FRAMES = 500
MAX_BATCH_BYTES = 1 << 20
MAX_HOLD_MS = 440
HOLD_MS = 40  # When frames stop, those gathered go on this long after the batch was due.
LAST_FLUSH_S = 10


class Connection:
    """One epoch of one session. An actor call costs far more than a frame, so frames travel together."""

    def __init__(
        self, directory: DeploymentHandle, owner: str, host: ActorHandle | Remains, opened: Opened
    ) -> None:
        self.opened = opened
        self.ack = opened.ack
        self.on_ack: Callable[[Ack], Awaitable[None]] | None = None
        self._directory = directory
        self._owner = owner
        self._host = host
        self._cursor = 0
        self._closed = False
        self._framers = [Framer(opened.contract, opened.session_id, n) for n in range(len(opened.ack.tracks))]
        self._batch: list[Frame] = []
        self._last = [math.inf] * MAX_TRACKS  # Where each track's latest frame ended.
        self._gathered_ms = 0.0
        self._gathered_bytes = 0
        self._wanted_ms: float = BATCH_MS
        self._in_order = asyncio.Lock()
        self._hold: asyncio.TimerHandle | None = None

    @classmethod
    async def open(
        cls,
        directory: DeploymentHandle,
        request: Open,
        caller: Caller,
        call_ids: Sequence[str] = (),
        *,
        is_upload: bool = False,
    ) -> Self:
        """Under `call_ids`, the caller's key can follow the session's events."""
        host, opened = await unwrap(directory.open.remote(request, caller, call_ids, is_upload))
        return cls(directory, caller.owner, host, opened)

    @classmethod
    async def attach(
        cls,
        directory: DeploymentHandle,
        session_id: str,
        token: str,
        owner: str,
        *,
        resume_from: int | None = None,
    ) -> Self:
        """Joins the session's present epoch, or with a cursor to resume from, begins the next."""
        host, opened = await unwrap(directory.find.remote(session_id, token, owner, resume_from))
        if not (opened or isinstance(host, Remains)):
            try:
                if resume_from is None:
                    opened = await unwrap(host.describe.remote(session_id))
                else:
                    opened = await unwrap(host.resume.remote(session_id, resume_from))
            except SessionEnded:
                host = await unwrap(directory.find_remains.remote(session_id, token, owner))
        return cls(directory, owner, host, opened or host.opened)

    async def send(self, frames: Iterable[Frame]) -> None:
        """Waits while the session cannot take more."""
        try:
            for frame in frames:
                # The silence in a gap is work too, and one call must not hold up the actor's other sessions.
                last, self._last[frame.track % MAX_TRACKS] = (
                    self._last[frame.track % MAX_TRACKS],
                    frame.end_ts_ms,
                )
                is_after_gap = frame.capture_ts_ms - last > MIN_PAUSE_MS
                self._batch.append(frame)
                self._gathered_ms += frame.duration_ms
                self._gathered_bytes += len(frame.payload)
                full = len(self._batch) >= MAX_BATCH_FRAMES or self._gathered_bytes >= MAX_BATCH_BYTES
                if full or is_after_gap or self._gathered_ms >= MAX_FRAME_MS:
                    await self.flush()
        finally:
            if self._batch and not self._hold:
                hold_s = (min(self._wanted_ms, MAX_HOLD_MS) + HOLD_MS) / 1000
                self._hold = asyncio.get_running_loop().call_later(
                    hold_s, lambda: in_background(self.flush())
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
        if (profiles := await self._ask("resolve", request)) is None:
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
            items: list[Sent] = [*self._batch, *messages]
            self._batch, self._gathered_ms, self._gathered_bytes, self._hold = [], 0, 0, None
            await self._feed(items)

    async def events(self, cursor: int = 0, *, is_socket: bool = True) -> AsyncIterator[list[AnyEvent]]:
        """The events after `cursor` in batches, to the last. An empty batch marks a quiet while.

        If the reader `is_socket`, the session takes its vanishing for the loss of the connection.
        """
        epoch, self._cursor = self.opened.epoch, cursor
        while (events := await self._call("events", epoch, cursor, is_socket)) is not None:
            if epoch != self.opened.epoch:
                raise interrupted()
            self._closed = bool(events) and isinstance(events[-1], Closed)
            cursor = self._cursor = events[-1].cursor if events else cursor
            yield events
            if self._closed:
                return
            if epoch != self.opened.epoch:
                raise interrupted()
        assert isinstance(self._host, Remains)
        yield self._host.log.after(cursor)

    async def dialogue(self) -> list[AnyEvent]:
        """The decisions and playback states among the events that are kept."""
        return await self._ask("dialogue") or []

    async def stats(self) -> dict[str, AudioStats]:
        if stats := await self._ask("stats"):
            return stats
        assert isinstance(self._host, Remains)
        return self._host.stats

    def disconnect(self) -> None:
        """Leaves the session to be resumed."""
        self._leave("disconnect", self.opened.epoch)

    def hang_up(self) -> None:
        """Ends the session, which still finishes its turns."""
        self._leave("end", "requested")

    def abort(self) -> None:
        """Ends a recording's session and its work at once, without the audio that is still gathered."""
        self._batch = []
        self.hang_up()

    def _leave(self, method: str, argument: object) -> None:
        """Does not wait, since the adapter may have been cancelled."""

        async def leave() -> None:
            with suppress(TimeoutError):  # A session that nobody reads takes no more input.
                await asyncio.wait_for(self.flush(), LAST_FLUSH_S)
            await self._ask(method, argument)

        self.on_ack = None
        if not self._closed:
            in_background(leave())

    async def _feed(self, items: list[Sent]) -> None:
        inputs: list[Input] = []
        frames: list[Frame] = []
        for item in items:
            if not isinstance(item, Frame):
                inputs.append(item)
                frames = []
                continue
            if not frames:
                inputs.append(Frames(frames))
            frames.append(item)
        receipt: Receipt | None = await self._call("feed", self.opened.epoch, inputs) if inputs else None
        if receipt:
            self.ack, self._wanted_ms = receipt.ack, receipt.batch_ms
            if self.on_ack:
                await self.on_ack(receipt.ack)

    async def _ask(self, method: str, *arguments: Any) -> Any:
        """A call that may be made again."""
        return await self._call(method, *arguments)

    async def _call(self, method: str, *arguments: Any) -> Any:
        """None once the session has ended."""
        session_id, token = self.opened.session_id, self.opened.token
        try:
            if not isinstance(self._host, Remains):
                with suppress(SessionEnded):
                    if line := hotline.dial(hotline.address_of(self._host)):
                        return await line.call(method, session_id, *arguments)
                    return await unwrap(getattr(self._host, method).remote(session_id, *arguments))
                self._host = await unwrap(self._directory.find_remains.remote(session_id, token, self._owner))
        except AuricleError as error:
            if error.code == "interrupted" and self.opened.policy is None:  # It has no checkpoints.
                raise AuricleError("session_lost", "The process that held the session has died.") from None
            raise
        return None
