"""Sending audio as fast as it plays."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable


class Pacer:
    """Keeps the listener `lead_ms` ahead. Due times come from the clock, so late wake-ups do not add up."""

    def __init__(
        self,
        lead_ms: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._lead_s = lead_ms / 1000
        self._clock = clock
        self._sleep = sleep
        self._runs_out_at = -math.inf

    @property
    def unplayed_ms(self) -> float:
        """How much of the audio that was sent the listener has yet to hear."""
        return 1000 * max(self._runs_out_at - self._clock(), 0)

    @property
    def overdue_ms(self) -> float:
        """How far the listener is short of the lead."""
        return max(1000 * self._lead_s - self.unplayed_ms, 0)

    async def wait(self, duration_ms: float) -> None:
        """Returns when the next chunk, which is this long, is due."""
        await self._sleep(max(self.unplayed_ms / 1000 - self._lead_s, 0))
        # A listener who ran dry plays on from now. Catching up would only fill their buffer.
        self._runs_out_at = max(self._runs_out_at, self._clock()) + duration_ms / 1000
