"""Writes one session's bundle as it goes. Whatever happens to the disk, the call goes on."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ..speech.bundles.archive import Bundle
from ..speech.bundles.journal import Journal
from ..speech.errors import AuricleError
from ..speech.events import AnyEvent, Decision
from ..speech.session import Input

PART_S = 5
FULL_PART_BYTES = 4 << 20
MAX_UNWRITTEN_BYTES = 64 << 20


class Archivist:
    def __init__(self, journal: Journal, bundle: Bundle, alarm: Callable[[str], None]) -> None:
        self._journal: Journal | None = journal
        self._bundle, self._alarm = bundle, alarm
        self._is_due = asyncio.Event()
        self._has_ended = False
        self._writing = asyncio.create_task(self._write_parts())

    def observe(self, at: float, input: Input, events: list[AnyEvent]) -> None:
        if journal := self._journal:
            journal.add(at, input, events)
            if journal.size > MAX_UNWRITTEN_BYTES:
                self._fail("The archive is slower than the session.")
            elif journal.size > FULL_PART_BYTES or any(isinstance(event, Decision) for event in events):
                self._is_due.set()

    async def finish(self) -> None:
        self._has_ended = True
        self._is_due.set()
        await self._writing

    async def _write_parts(self) -> None:
        number = 0
        while journal := self._journal:
            self._is_due.clear()
            is_last = self._has_ended
            if journal.size or not number:
                try:
                    is_kept = await asyncio.to_thread(self._write, number, journal.cut())
                except AuricleError as error:
                    self._fail(error.message)
                    return
                number += 1
                is_last |= not is_kept
            if is_last:
                self._journal = None
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_due.wait(), PART_S)

    def _write(self, number: int, encode: Callable[[], bytes]) -> bool:
        return self._bundle.write(number, encode())

    def _fail(self, cause: str) -> None:
        self._journal = None
        self._alarm(cause)
