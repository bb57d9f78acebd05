"""Takes one session's checkpoints and decisions to the store, in order, and brings back the outcome."""

import asyncio
from collections.abc import Awaitable, Callable

from ..speech.errors import AuricleError
from ..speech.events import Decision, Held
from ..speech.gate.downstream import NotStored, Stored
from ..speech.logs import log
from ..speech.session import Checkpoint, End, Store

GIVE_UP_S = 60
FIRST_RETRY_S, LAST_RETRY_S = 0.1, 2
WATCH_S = 30
Tell = Callable[[Stored | NotStored | End], None]


class Recorder:
    def __init__(
        self,
        save: Callable[[Store], Awaitable[Decision | None]],
        outcome: Callable[[str, float], Awaitable[Decision]],
        trace_id: str = "",
    ) -> None:
        self.stored: Checkpoint | None = None
        """The latest that is known to be in the store, or else the session's first."""
        self.waiting = 0
        self._save, self._outcome, self._trace_id = save, outcome, trace_id
        self._in_order = asyncio.Lock()

    async def record(self, store: Store, tell: Tell) -> None:
        self.waiting += 1
        try:
            async with asyncio.timeout(GIVE_UP_S), self._in_order:
                decision = await self._insist(lambda: self._save(store))
        except (TimeoutError, AuricleError) as error:
            if store.decision:
                tell(NotStored(store.decision))
            if isinstance(error, AuricleError):
                tell(End("abandoned"))
            return
        finally:
            self.waiting -= 1
        self.stored = store.checkpoint
        if decision:
            tell(Stored(decision))
        if isinstance(decision, Held):
            await self.watch(decision, tell)

    async def watch(self, hold: Held, tell: Tell) -> None:
        latest: Decision = hold
        while isinstance(latest, Held):
            latest = await self._insist(lambda: self._outcome(hold.idempotency_key, WATCH_S))
        tell(Stored(latest))

    async def _insist[T](self, call: Callable[[], Awaitable[T]]) -> T:
        """Raises only if another process has taken the session over."""
        wait_s = FIRST_RETRY_S
        while True:
            try:
                return await call()
            except Exception as error:
                if isinstance(error, AuricleError) and error.code == "fenced":
                    raise
                cause = error.message if isinstance(error, AuricleError) else type(error).__name__
                log("warning", "store.failed", trace_id=self._trace_id, cause=cause)
            await asyncio.sleep(wait_s)
            wait_s = min(2 * wait_s, LAST_RETRY_S)
