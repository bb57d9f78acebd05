"""Keeps the rollout in force: the operator's changes, and the breaker's."""

from collections.abc import Callable

from ..speech.contract import THIS_SESSION, Contract
from ..speech.logs import log
from ..speech.messages import Open
from ..speech.profiles import Library
from ..speech.profiles.choice import Pair, Steering
from ..speech.rollout.breaker import find_storm
from ..speech.rollout.comparison import Status
from ..speech.rollout.state import BREAKER, AuditEntry, Change, Rollout
from ..speech.session.ticket import Ticket
from .calls import unwrap
from .driver import now_ms
from .hosted import Placement
from .monitor import Monitor
from .setup import Setup

REFRESH_MS = 10_000  # Another server may share the database.
_ANY_REQUEST = Open(contract=Contract(codec="pcm_s16le", sample_rate_hz=16_000))
_ANY_SESSION = Ticket(session_id=THIS_SESSION, token_sha256="", owner="", trace_id="", request=_ANY_REQUEST)


class RolloutControl:
    def __init__(self, setup: Setup, monitor: Monitor, on_change: Callable[[], None]) -> None:
        self._setup, self._monitor, self._on_change = setup, monitor, on_change
        self._entry: AuditEntry | None = None
        self._refreshed_at = self._stormy_at = now_ms()

    @property
    def state(self) -> Rollout:
        return self._entry.state if self._entry else Rollout()

    @property
    def status(self) -> Status:
        return Status(state=self.state, last_change=self._entry, arms=self._monitor.arm_reports())

    def placement(self, ticket: Ticket) -> Placement:
        state = self.state
        if ticket.is_upload:
            return Placement(Steering())
        mode = state.trial.mode if state.trial and state.is_chosen(ticket.caller) else None
        shadow = state.steering(on_trial=True) if mode == "shadow" and not state.safe_by else None
        return Placement(state.steering(on_trial=mode == "canary"), shadow)

    async def apply(self, change: Change, who: str) -> None:
        if change.candidate != Pair():
            Library([*self._setup.library, *change.candidate.profiles])  # Refuses a name with other content.
            self._setup.start(_ANY_SESSION, Steering(overrides=change.candidate)).session()
        self._adopt(await unwrap(self._setup.commits.change_rollout.remote(change, who)))
        level, names = "warning" if who == BREAKER else "info", change.candidate.names
        log(level, f"rollout.{change.action}", who=who, candidate=names, reason=change.reason)

    async def refresh(self) -> None:
        self._refreshed_at = now_ms()
        for entry in await unwrap(self._setup.commits.audit.remote(1)):
            self._adopt(entry)

    async def watch(self) -> None:
        """A storm that only the canary suffers ends the canary, not everybody's profile."""
        if now_ms() - self._refreshed_at > REFRESH_MS:
            await self.refresh()
        state, settings, monitor = self.state, self._setup.settings, self._monitor
        if storm := settings.breaker and find_storm(monitor.witnesses()):
            self._stormy_at = now_ms()
        is_canary = state.trial and state.trial.mode == "canary"
        names = {profile.name for profile in state.trial.candidate.profiles} if state.trial else set()
        if settings.breaker and is_canary and (hit := find_storm(monitor.witnesses(using=names))):
            await self._trip(Change(action="rollback", reason=f"{hit} They were in the canary."))
        elif storm and not state.safe_by:
            await self._trip(Change(action="safe", reason=storm))
        elif state.safe_by == BREAKER and now_ms() - self._stormy_at > 1000 * settings.breaker_calm_s:
            await self.apply(Change(action="normal", reason="The storm has passed."), BREAKER)

    async def _trip(self, change: Change) -> None:
        await self.apply(change, BREAKER)
        self._monitor.metrics.count_trip(change.action)

    def _adopt(self, entry: AuditEntry) -> None:
        if self._entry and entry.position <= self._entry.position:
            return
        before, self._entry = self.state.trial, entry
        if (trial := entry.state.trial) and (
            not before or (before.mode, before.candidate) != (trial.mode, trial.candidate)
        ):
            self._monitor.clear_arms()
        self._monitor.clear_windows()  # What the old profiles did is not held against the new.
        self._on_change()
