"""Takes one session's decisions to the commit log, in order, and brings back what became of them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..speech.events import Decision, Held
from ..speech.gate.downstream import NotStored, Stored

GIVE_UP_S = 60
RETRY_S = 1
WATCH_S = 30
logger = logging.getLogger("ray.serve")


class Recorder:
    def __init__(
        self,
        append: Callable[[Decision], Awaitable[Decision]],
        outcome: Callable[[str, float], Awaitable[Decision]],
    ) -> None:
        self._append, self._outcome = append, outcome
        self._in_order = asyncio.Lock()

    async def record(self, decision: Decision, tell: Callable[[Stored | NotStored], None]) -> None:
        stored = await self._store(decision)
        tell(Stored(stored) if stored else NotStored(decision))
        if isinstance(stored, Held):
            while isinstance(stored, Held):
                stored = await _insist(lambda: self._outcome(decision.idempotency_key, WATCH_S))
            tell(Stored(stored))

    async def _store(self, decision: Decision) -> Decision | None:
        with suppress(TimeoutError):
            async with self._in_order, asyncio.timeout(GIVE_UP_S):
                return await _insist(lambda: self._append(decision))  # A repeat changes nothing.
        return None


async def _insist(call: Callable[[], Awaitable[Decision]]) -> Decision:
    while True:
        try:
            return await call()
        except Exception as error:
            logger.warning("The commit log failed: %s", getattr(error, "message", type(error).__name__))
            await asyncio.sleep(RETRY_S)
