"""A session that outlives its connections."""

import asyncio
import os
import random
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count
from typing import Any, Literal

from websockets.asyncio.client import ClientConnection

from ..speech.contract import Contract, Frame, Framer
from ..speech.errors import AuricleError
from ..speech.events import Ack, AnyEvent, Closed, Error, Opened, PlaybackState
from ..speech.messages import (
    Clear,
    Close,
    Commit,
    Configure,
    Control,
    Expect,
    Hint,
    KeepAlive,
    Open,
    Playing,
    Resume,
)
from ..speech.resend import Repeats
from .link import NETWORK_ERRORS, handshake, parse_event
from .outbox import Outbox

MAX_UNREAD_EVENTS = 50_000
MAX_RETRY_WAIT_S = 2


@asynccontextmanager
async def connect(
    url: str,
    contract: Contract,
    *,
    api_key: str | None = None,
    vad: Mapping[str, Any] | None = None,
    transcription: Mapping[str, Any] | None = None,
    tracks: Sequence[str] = ("main",),
    split_channels: bool = False,
    gate: bool = True,
    call_id: str | None = None,
    audio_consent: bool | None = None,
    reply_rate_hz: int | None = None,
) -> AsyncIterator[Session]:
    """Opens a session. `vad` and `transcription` change fields of the contract's profiles."""
    api_key = api_key or os.environ.get("AURICLE_API_KEY")
    request = Open(
        contract=contract,
        vad=dict(vad or {}),
        transcription=dict(transcription or {}),
        tracks=tuple(tracks),
        split_channels=split_channels,
        gate=gate,
        call_id=call_id,
        audio_consent=audio_consent,
        reply_rate_hz=reply_rate_hz,
    )
    try:
        socket, opened = await handshake(url, api_key, request)
    except NETWORK_ERRORS as error:
        raise AuricleError("unreachable", f"No Auricle server answers at {url}: {error}") from error
    session = Session(url, api_key, socket, opened, streams=1 if split_channels else len(tracks))
    try:
        yield session
    finally:
        await session._leave()


class Session:
    """Send audio from one task, and iterate over the events in another or afterwards."""

    def __init__(
        self, url: str, api_key: str | None, socket: ClientConnection, opened: Opened, streams: int
    ) -> None:
        self.opened = opened
        """The server's answer to the latest connection, with the epoch and the profiles in use."""
        self._url, self._api_key, self._socket = url, api_key, socket
        start_ts_ms = 1000 * time.time() if opened.contract.clock == "unix" else 0
        self._framers = [Framer(opened.contract, opened.session_id, n, start_ts_ms) for n in range(streams)]
        self._outbox = Outbox()
        self._message_numbers = count(1)
        self._events: asyncio.Queue[AnyEvent | Exception] = asyncio.Queue(MAX_UNREAD_EVENTS)
        self._cursor = 0
        self._repeats = Repeats()
        self._failure: Exception | None = None
        self._finished = False
        self._runner = asyncio.create_task(self._run())

    async def send(self, audio: bytes, *, track: int = 0, capture_ts_ms: float | None = None) -> None:
        """Any number of bytes in the contract's format, or one Opus packet. Waits if too much is unsent.

        Audio is taken to follow the last without a break. After a pause in capture, give `capture_ts_ms`.
        """
        for frame in self._framers[track].frames(audio, capture_ts_ms=capture_ts_ms):
            await self._put(frame)

    async def commit(self) -> None:
        """Ends the open turn now."""
        await self._tell(Commit())

    async def clear(self) -> None:
        """Throws the open turn away."""
        await self._tell(Clear())

    async def hint(self, *, speaking: bool, track: int = 0) -> None:
        await self._tell(Hint(speaking=speaking, track=track))

    async def expect(
        self,
        kind: Literal["digits", "yes_no", "words"] | None,
        words: Sequence[str] = (),
        track: int = 0,
        *,
        length: int | None = None,
        card: bool | None = None,
    ) -> None:
        """Says what the next turn should hold, which recognition then favours. `length` counts digits."""
        await self._tell(Expect(kind=kind, words=tuple(words), track=track, length=length, card=card))

    async def playback(self, state: PlaybackState, recent_text: str = "", track: int = 0) -> None:
        """For a client that plays replies itself: lets the gate reject their echo, and backchannels."""
        await self._tell(Playing(state=state, recent_text=recent_text, track=track))

    async def configure(self, **changes: Any) -> None:
        """Takes `vad_profile`, `transcription_profile`, `vad`, `transcription` and `audio`."""
        await self._tell(message := Configure(**changes))
        if message.audio:
            for framer in self._framers:
                framer.reformat(message.audio)

    async def keep_alive(self) -> None:
        await self._tell(KeepAlive())

    async def close(self) -> None:
        """Says that no more audio will come. The events go on until the last final and `session.closed`."""
        await self._tell(Close())

    async def __aiter__(self) -> AsyncIterator[AnyEvent]:
        """Each event once, in order. A fatal error is raised after the finals that could be saved."""
        while not self._finished:
            event = await self._events.get()
            self._finished = isinstance(event, Closed | Exception)
            if not isinstance(event, Exception):
                yield event
        if self._failure:
            raise self._failure

    async def _tell(self, message: Control) -> None:
        await self._put(message.model_copy(update={"message_no": next(self._message_numbers)}))

    async def _put(self, item: Frame | Control) -> None:
        if self._runner.done():
            if isinstance(item, Close) and not self._failure:
                return
            raise self._failure or AuricleError("session_ended", "The session has ended.")
        await self._outbox.put(item)

    async def _run(self) -> None:
        try:
            while not await self._exchange():
                await self._resume()
        except Exception as error:
            self._failure = error
            await self._events.put(error)
        finally:
            self._outbox.close()

    async def _exchange(self) -> bool:
        """Whether the session has closed, as opposed to the connection."""
        writer = asyncio.create_task(self._write())
        try:
            with suppress(*NETWORK_ERRORS):
                async for message in self._socket:
                    if isinstance(event := parse_event(message), Ack):
                        self._outbox.acknowledge(event)
                    elif event:
                        await self._deliver(event)
                    if isinstance(event, Closed):
                        return True
            return False
        finally:
            writer.cancel()

    async def _deliver(self, event: AnyEvent) -> None:
        if isinstance(event, Error) and event.fatal:
            self._failure = AuricleError(event.code, event.message, event.retry_after_s)
            if not event.cursor:  # It is about this connection, and no last finals will follow.
                raise self._failure
        self._cursor = max(self._cursor, event.cursor)
        if self._repeats.is_new(event):
            await self._events.put(event)

    async def _write(self) -> None:
        with suppress(*NETWORK_ERRORS):  # The reader notices too.
            while True:
                await self._socket.send(self._encode(await self._outbox.take()))

    def _encode(self, item: Frame | Control) -> bytes | str:
        if isinstance(item, Frame):
            return replace(item, stream_epoch=self.opened.epoch).encode()
        return item.model_dump_json()

    async def _resume(self) -> None:
        request = Resume(session_id=self.opened.session_id, token=self.opened.token, cursor=self._cursor)
        give_up_at, wait_s = time.monotonic() + self.opened.resume_window_s, 0.05
        while True:
            try:
                self._socket, self.opened = await handshake(self._url, self._api_key, request)
                self._outbox.rewind(self.opened.ack)
                return
            except (*NETWORK_ERRORS, AuricleError) as error:
                if isinstance(error, AuricleError) and error.retry_after_s is None:
                    raise
                if time.monotonic() > give_up_at:
                    raise AuricleError("unreachable", f"The connection was lost for good: {error}") from error
            await asyncio.sleep(wait_s * random.uniform(0.5, 1))
            wait_s = min(2 * wait_s, MAX_RETRY_WAIT_S)

    async def _leave(self) -> None:
        """Frees the server's side at once, where a dropped connection would wait to be resumed."""
        self._runner.cancel()
        with suppress(*NETWORK_ERRORS):
            await self._socket.send(Close().model_dump_json())
        await self._socket.close()
