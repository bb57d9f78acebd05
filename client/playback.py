"""Plays recorded audio into a session at the pace of a live caller."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress

from ..speech.errors import AuricleError
from ..speech.events import AnyEvent
from .session import Session


async def play(
    session: Session, chunks: Iterable[tuple[float, bytes]], speed: float = 1
) -> AsyncIterator[AnyEvent]:
    """Yields the session's events to its end. A chunk is a start time and raw audio. Speed 0 never waits."""
    sender = asyncio.create_task(_send(session, chunks, speed))
    try:
        async for event in session:
            yield event
        if sender.done():
            sender.result()
    finally:
        sender.cancel()


async def _send(session: Session, chunks: Iterable[tuple[float, bytes]], speed: float) -> None:
    contract, began = session.opened.contract, time.monotonic()
    origin_ms = 1000 * time.time() if contract.clock == "unix" else 0
    try:
        for start_ms, audio in chunks:
            # A microphone has a chunk only once its last sample is captured.
            due_s = (start_ms + contract.duration_ms(len(audio))) / 1000 / speed if speed else 0
            await asyncio.sleep(began + due_s - time.monotonic())
            await session.send(audio, capture_ts_ms=origin_ms + start_ms)
    finally:
        with suppress(AuricleError):  # The session has failed, which its events report.
            await session.close()
