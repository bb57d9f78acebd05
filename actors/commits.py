"""The deployment that owns the commit log: it stores decisions, wakes readers, and expires and prunes."""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import count
from typing import TypeVar

from ..speech.errors import AuricleError
from ..speech.events import Decision, Held
from ..speech.gate.store import CommitStore, Page
from ..speech.settings import Settings
from .live import now_ms
from .webhook import Webhook

POLL_S = 1  # Another server may write to the same database, and cannot wake this one.
PRUNE_EVERY_POLLS = 60
T = TypeVar("T")
logger = logging.getLogger("ray.serve")


class CommitLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = CommitStore(store_url(settings))
        self._written = asyncio.Event()
        deliveries = [Webhook(settings, self._store, self.read).deliver()] if settings.webhook_url else []
        self._tasks = [asyncio.create_task(work) for work in (self._tidy(), *deliveries)]

    async def ready(self) -> None:
        """Raises if the database does not answer."""
        await asyncio.to_thread(self._store.holds, limit=1)

    async def append(self, decision: Decision) -> Decision:
        return await self._write(lambda: self._store.append(decision))

    async def resolve(self, key: str, confirmed: bool) -> Decision:
        return await self._write(
            lambda: self._store.resolve(key, confirmed=confirmed, now_ms=round(now_ms()))
        )

    async def holds(self) -> list[Decision]:
        return await asyncio.to_thread(self._store.holds)

    async def read(self, after: int | None, verdicts: Collection[str], limit: int, wait_s: float) -> Page:
        """Waits up to `wait_s` for a first decision."""
        return await self._poll(
            lambda: self._store.read(after, verdicts, limit), lambda p: bool(p.decisions), wait_s
        )

    async def outcome(self, key: str, wait_s: float) -> Decision:
        """The latest decision on a key. Waits up to `wait_s` for a hold to end."""
        return await self._poll(lambda: self._store.latest(key), lambda d: not isinstance(d, Held), wait_s)

    async def _write(self, write: Callable[[], Decision]) -> Decision:
        decision = await asyncio.to_thread(write)
        self._written.set()
        self._written = asyncio.Event()
        return decision

    async def _poll(self, read: Callable[[], T], is_enough: Callable[[T], bool], wait_s: float) -> T:
        deadline_ms = now_ms() + 1000 * wait_s
        while True:
            written, found = self._written, await asyncio.to_thread(read)
            if is_enough(found) or (left_s := (deadline_ms - now_ms()) / 1000) <= 0:
                return found
            with suppress(TimeoutError):
                await asyncio.wait_for(written.wait(), min(POLL_S, left_s))

    async def _tidy(self) -> None:
        settings, store = self._settings, self._store
        for polls in count():
            try:
                for hold in await asyncio.to_thread(store.holds, due_by_ms=now_ms()):
                    await self.resolve(hold.idempotency_key, confirmed=False)
                if polls % PRUNE_EVERY_POLLS == 0:
                    before_ms = round(now_ms() - settings.retention_days * 86_400_000)
                    await asyncio.to_thread(store.prune, before_ms, settings.retention_records)
            except AuricleError as error:
                logger.error("%s", error)
            await asyncio.sleep(POLL_S)


def store_url(settings: Settings) -> str:
    if settings.store_url:
        return settings.store_url.get_secret_value()
    folder = settings.state_dir / "commits"
    folder.mkdir(0o700, parents=True, exist_ok=True)  # It holds what callers said.
    return f"sqlite:///{folder / 'log.sqlite'}"
