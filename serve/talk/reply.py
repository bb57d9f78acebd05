"""Plays one reply at its own speed, and can stop in mid-word and go on from there."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass

from ...speech.clips import Pacer
from ...speech.clips.speech import SAMPLE_BYTES, Speech, duration_ms
from .script import Script

CHUNK_MS = 20
LEAD_MS = 200
UNCLEARABLE_LEAD_MS = 20  # What has been sent plays on, so little may be ahead.


@dataclass(frozen=True)
class Earpiece:
    """The way to a caller's ear."""

    rate_hz: int
    play: Callable[[bytes], Awaitable[None]]
    clear: Callable[[], Awaitable[None]] | None = None
    """Drops what has been sent and not played, if the protocol can."""


class Reply:
    def __init__(self, pieces: AsyncGenerator[Speech], earpiece: Earpiece) -> None:
        self.script = Script()
        self.has_begun = False
        self._pieces, self._earpiece = pieces, earpiece
        self._pcm = bytearray()
        self._sent = 0
        self._pacer = self._new_pacer()
        self._running = asyncio.Event()

    @property
    def is_paused(self) -> bool:
        return not self._running.is_set()

    @property
    def sent_ms(self) -> float:
        return duration_ms(self._sent, self._earpiece.rate_hz)

    async def play(self, on_first_audio: Callable[[], Awaitable[None]]) -> None:
        """Waits for `resume` to begin, and returns when all of it has been heard."""
        async with aclosing(self._pieces):
            async for piece in self._pieces:
                start_ms = duration_ms(len(self._pcm), self._earpiece.rate_hz)
                self._pcm += piece.pcm
                self.script.add(piece, start_ms, duration_ms(len(self._pcm), self._earpiece.rate_hz))
                await self._send_all(on_first_audio)
        while self._pacer.unplayed_ms or self._sent < len(self._pcm):  # A pause may still wind it back.
            await asyncio.sleep(self._pacer.unplayed_ms / 1000)
            await self._send_all(on_first_audio)

    async def pause(self) -> None:
        """Afterwards, `sent_ms` is how much the caller has heard."""
        self._running.clear()
        if self._earpiece.clear and (unplayed_ms := self._pacer.unplayed_ms):
            self._sent = max(self._sent - self._size(unplayed_ms), 0)
            self._pacer = self._new_pacer()
            await self._earpiece.clear()

    def resume(self) -> None:
        self._running.set()

    async def _send_all(self, on_first_audio: Callable[[], Awaitable[None]]) -> None:
        while self._sent < len(self._pcm):
            await self._running.wait()
            pacer, chunk = self._pacer, bytes(self._pcm[self._sent : self._sent + self._size(CHUNK_MS)])
            await pacer.wait(duration_ms(len(chunk), self._earpiece.rate_hz))
            if self.is_paused or pacer is not self._pacer:
                continue
            self._sent += len(chunk)
            await self._earpiece.play(chunk)
            if not self.has_begun:
                self.has_begun = True
                await on_first_audio()

    def _size(self, ms: float) -> int:
        return int(ms * self._earpiece.rate_hz / 1000) * SAMPLE_BYTES

    def _new_pacer(self) -> Pacer:
        return Pacer(LEAD_MS if self._earpiece.clear else UNCLEARABLE_LEAD_MS)
