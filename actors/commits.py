"""The deployment that owns what is stored: it writes decisions and checkpoints, wakes readers, and prunes."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count

from ..speech.bundles.archive import Archive
from ..speech.errors import AuricleError
from ..speech.events import Decision, Held
from ..speech.gate.store import CommitStore, Page
from ..speech.logs import log, start_logging
from ..speech.rollout.state import AuditEntry, Change
from ..speech.rollout.store import AuditLog
from ..speech.session import Recover, Store
from ..speech.session.store import SessionStore
from ..speech.session.ticket import Ticket
from ..speech.settings import Settings
from .driver import now_ms
from .webhook import Webhook

POLL_S = 1  # Another server may write to the same database, and cannot wake this one.
PRUNE_EVERY_POLLS = 60
PRUNE_BUNDLES_S = 3_600


class _Signal:
    """Wakes those who wait for one kind of change in the store."""

    def __init__(self) -> None:
        self._next = asyncio.Event()

    def fire(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def poll[T](self, read: Callable[[], T], is_enough: Callable[[T], bool], wait_s: float) -> T:
        deadline_ms = now_ms() + 1000 * wait_s
        while True:
            changed, found = self._next, await asyncio.to_thread(read)
            if is_enough(found) or (left_s := (deadline_ms - now_ms()) / 1000) <= 0:
                return found
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(POLL_S, left_s))


class CommitLog:
    def __init__(self, settings: Settings) -> None:
        start_logging(settings.log_level)
        self._settings = settings
        self._store = CommitStore(store_url(settings))
        self._sessions, self._audit = SessionStore(self._store.database), AuditLog(self._store.database)
        self._writes, self._resolutions = _Signal(), _Signal()
        deliveries = [Webhook(settings, self._store, self.read).deliver()] if settings.webhook_url else []
        self._tasks = [
            asyncio.create_task(work) for work in (self._tidy(), self._prune_bundles(), *deliveries)
        ]

    async def ready(self) -> None:
        """Raises if the database does not answer."""
        await asyncio.to_thread(self._store.holds, limit=1)

    async def save(self, ticket: Ticket, store: Store) -> Decision | None:
        save = partial(self._sessions.save, ticket, store, round(now_ms()))
        return await (self._write(save) if store.decision else asyncio.to_thread(save))

    async def find_session(self, session_id: str) -> Ticket | None:
        return await asyncio.to_thread(self._sessions.find, session_id)

    async def claim_session(self, session_id: str, cursor: int) -> tuple[Ticket, Recover]:
        return await asyncio.to_thread(self._sessions.claim, session_id, cursor, round(now_ms()))

    async def forget_session(self, ticket: Ticket) -> None:
        await asyncio.to_thread(self._sessions.forget, ticket)

    async def change_rollout(self, change: Change, who: str) -> AuditEntry:
        return await asyncio.to_thread(self._audit.apply, change, who, round(now_ms()))

    async def audit(self, limit: int, before: int | None = None) -> list[AuditEntry]:
        return await asyncio.to_thread(self._audit.latest, limit, before)

    async def resolve(
        self, key: str, confirmed: bool, owner: str | None = None, alternative: bool = False
    ) -> Decision:
        outcome = await self._write(
            lambda: self._store.resolve(
                key, confirmed=confirmed, now_ms=round(now_ms()), owner=owner, alternative=alternative
            )
        )
        self._resolutions.fire()
        return outcome

    async def holds(self, owner: str | None) -> list[Decision]:
        return await asyncio.to_thread(self._store.holds, owner=owner)

    async def read(
        self,
        after: int | None,
        verdicts: Collection[str],
        limit: int,
        wait_s: float,
        owner: str | None = None,
    ) -> Page:
        """Waits up to `wait_s` for a first decision."""
        read = partial(self._store.read, after, verdicts, limit, owner)
        return await self._writes.poll(read, lambda page: bool(page.decisions), wait_s)

    async def outcome(self, key: str, wait_s: float) -> Decision:
        """The latest decision on a key. Waits up to `wait_s` for a hold to end."""
        read = partial(self._store.latest, key)
        return await self._resolutions.poll(read, lambda latest: not isinstance(latest, Held), wait_s)

    async def _write[T](self, write: Callable[[], T]) -> T:
        decision = await asyncio.to_thread(write)
        self._writes.fire()
        return decision

    async def _tidy(self) -> None:
        settings, store = self._settings, self._store
        for polls in count():
            try:
                for hold in await asyncio.to_thread(store.holds, due_by_ms=now_ms()):
                    await self.resolve(hold.idempotency_key, confirmed=False)
                if polls % PRUNE_EVERY_POLLS == 0:
                    before_ms = round(now_ms() - settings.retention_days * 86_400_000)
                    await asyncio.to_thread(store.prune, before_ms, settings.retention_records)
                    unheard_s = 2 * settings.idle_session_s + settings.resume_window_s
                    await asyncio.to_thread(self._sessions.prune, round(now_ms() - 1000 * unheard_s))
            except AuricleError as error:
                log("error", "store.failed", cause=error.message)
            await asyncio.sleep(POLL_S)

    async def _prune_bundles(self) -> None:
        while uri := self._settings.record:
            before = datetime.now(UTC).date() - timedelta(self._settings.record_days)
            try:
                await asyncio.to_thread(Archive(uri).prune, before)
            except AuricleError as error:
                log("error", "recording.prune_failed", cause=error.message)
            await asyncio.sleep(PRUNE_BUNDLES_S)


def store_url(settings: Settings) -> str:
    if settings.store_url:
        return settings.store_url.get_secret_value()
    folder = settings.state_dir / "commits"
    folder.mkdir(0o700, parents=True, exist_ok=True)  # It holds what callers said.
    return f"sqlite:///{folder / 'log.sqlite'}"
