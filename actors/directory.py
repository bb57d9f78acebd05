"""The deployment that gives each session an actor, finds it again for its owner, and replaces a dead one."""

import asyncio
import secrets
import traceback
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import ray
from ray.exceptions import RayActorError, RayError
from ray.serve.handle import DeploymentHandle

from ..speech.errors import AuricleError
from ..speech.events import Opened
from ..speech.gate.policy import Policy
from ..speech.logs import Level, log, start_logging
from ..speech.messages import Open
from ..speech.profiles import Library
from ..speech.rollout.comparison import Status
from ..speech.rollout.state import Change
from ..speech.session import Recover
from ..speech.session.ticket import Ticket, digest
from ..speech.settings import Settings
from .calls import ActorHandle, in_background, unwrap
from .live import Remains, interrupted
from .monitor import Monitor
from .pool import WarmPool, spreading
from .rollout import RolloutControl
from .session import SessionActor
from .setup import Setup

CALL_WAIT_S = 30
MAX_REMAINING_EVENTS = 100_000
CHORES_S = 2
RETRY_AFTER_S = 5
MAX_RETRIED_FAULTS = 2  # Audio that trips a bug in a session trips it again when it is resent.


@dataclass(frozen=True)
class Caller:
    owner: str
    trace_id: str | None = None


@dataclass(frozen=True)
class _Hosted:
    ticket: Ticket
    actor: ActorHandle
    ended: asyncio.Event


class SessionDirectory:
    async def __init__(
        self,
        settings: Settings,
        library: Library,
        policy: Policy,
        commits: DeploymentHandle,
        transcribers: dict[str | None, DeploymentHandle],
    ) -> None:
        start_logging(settings.log_level)
        engines = {name: await each.capabilities.remote() for name, each in transcribers.items()}
        self._settings, self._commits = settings, commits
        self._setup = setup = Setup(settings, library, policy, commits, transcribers, engines)
        self._pool = WarmPool(settings, spreading(ray.remote(SessionActor), setup), self._hear_reports)
        self._monitor = Monitor()
        self._rollout = RolloutControl(setup, self._monitor, self._place_all)
        self._hosted: dict[str, _Hosted] = {}
        self._remains: dict[str, tuple[Ticket, Remains]] = {}
        self._calls: dict[
            tuple[str, str], tuple[str, str]
        ] = {}  # Owner and call id, to session id and token.
        self._call_began = asyncio.Event()
        self._recovering: set[str] = set()
        self._opening: Counter[bool] = Counter()  # By whether they are uploads.
        self._draining = False
        await self._rollout.refresh()
        await self._pool.fill()
        self._chores = asyncio.create_task(self._do_chores())

    async def check_ready(self) -> None:
        self._refuse_if_draining()
        for transcriber in self._setup.transcribers.values():
            await transcriber.capabilities.remote()
        await self._commits.ready.remote()

    async def open(
        self, request: Open, caller: Caller, call_ids: Sequence[str] = (), is_upload: bool = False
    ) -> tuple[ActorHandle, Opened]:
        self._refuse_if_draining()
        settings, hosted = self._settings, sum(e.ticket.is_upload == is_upload for e in self._hosted.values())
        limit, kind = (settings.max_uploads, "uploads") if is_upload else (settings.max_sessions, "sessions")
        if hosted + self._opening[is_upload] >= limit:
            raise AuricleError("busy", f"The server is at its limit of {limit} {kind}.", RETRY_AFTER_S)
        if self._monitor.is_overloaded(self._opening[False]):
            raise AuricleError("busy", "The transcribers have no time for another caller.", RETRY_AFTER_S)
        session_id, token = secrets.token_hex(16), secrets.token_urlsafe(24)
        ticket = Ticket(
            session_id=session_id,
            token_sha256=digest(token),
            owner=caller.owner,
            trace_id=caller.trace_id or session_id,
            request=request,
            call_ids=tuple(call_ids),
            is_upload=is_upload,
        )
        self._opening[is_upload] += 1
        # A caller that hangs up meanwhile must not strand the seat.
        return await asyncio.shield(self._host(ticket, token))

    async def find(
        self, session_id: str, token: str, owner: str, resume_from: int | None = None
    ) -> tuple[ActorHandle | Remains, Opened | None]:
        """With a cursor, it recovers a session whose process has died, and then gives its `Opened` too."""
        if (hosted := self._hosted.get(session_id)) and hosted.ticket.admits(token, owner):
            return hosted.actor, None
        if (ended := self._remains.get(session_id)) and ended[0].admits(token, owner):
            return ended[1], None
        ticket = None if hosted or ended else await unwrap(self._commits.find_session.remote(session_id))
        if ticket is None or not ticket.admits(token, owner):
            raise AuricleError(
                "unknown_session", "There is no such session, it has expired, or the token is wrong."
            )
        if resume_from is None or session_id in self._recovering or session_id in self._hosted:
            raise interrupted()
        self._refuse_if_draining()
        self._recovering.add(session_id)
        return await asyncio.shield(self._recover(session_id, token, resume_from))

    async def find_remains(self, session_id: str, token: str, owner: str) -> ActorHandle | Remains:
        """For a session whose actor says that it has ended, which the directory may not have heard yet."""
        if hosted := self._hosted.get(session_id):
            await hosted.ended.wait()
        if not isinstance(host := (await self.find(session_id, token, owner))[0], Remains):
            raise interrupted()
        return host

    async def list_calls(self, owner: str) -> list[str]:
        return [call_id for each, call_id in self._calls if each == owner]

    async def find_call(self, call_id: str, owner: str) -> tuple[str, str]:
        """Waits a while, since an application knows a call's id before its audio starts."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CALL_WAIT_S):
                while (owner, call_id) not in self._calls:
                    await self._call_began.wait()
                return self._calls[owner, call_id]
        raise AuricleError("unknown_session", f"No such call began within {CALL_WAIT_S} s.")

    async def rollout(self, change: Change | None = None, who: str = "") -> Status:
        if change:
            await self._rollout.apply(change, who)
        return self._rollout.status

    async def count_refusals(self, codes: Counter[str]) -> None:
        self._monitor.metrics.count_refusals(codes)

    async def metrics(self) -> bytes:
        return self._monitor.render(len(self._pool.taken), self._setup.engines, self._rollout.state)

    async def drain(self, timeout_s: float) -> None:
        """Refuses new sessions, and lets the open ones finish their turns and their bundles."""
        self._draining = True
        for session_id, hosted in self._hosted.items():
            in_background(unwrap(hosted.actor.end.remote(session_id, "shutdown")))
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._pool.emptied()

    async def _recover(self, session_id: str, token: str, cursor: int) -> tuple[ActorHandle, Opened]:
        """A caller who was admitted is not refused now, however full the server is."""
        try:
            ticket, recovery = await unwrap(self._commits.claim_session.remote(session_id, cursor))
            self._opening[ticket.is_upload] += 1
            return await self._host(ticket, token, recovery)
        finally:
            self._recovering.discard(session_id)

    async def _host(
        self, ticket: Ticket, token: str, recovery: Recover | None = None
    ) -> tuple[ActorHandle, Opened]:
        try:
            while True:
                actor, placement = await self._pool.acquire(), self._rollout.placement(ticket)
                try:
                    opened = await actor.open.remote(ticket, token, placement, recovery)
                    break
                except RayActorError:
                    self._pool.discard(actor)
                except RayError:
                    self._pool.release(actor)
                    raise
        finally:
            self._opening[ticket.is_upload] -= 1
        hosted = self._hosted[ticket.session_id] = _Hosted(ticket, actor, asyncio.Event())
        self._monitor.add(ticket)
        if placement != self._rollout.placement(ticket):
            self._place(hosted)
        in_background(self._watch(hosted))
        self._calls |= {(ticket.owner, call_id): (ticket.session_id, token) for call_id in ticket.call_ids}
        self._call_began.set()
        self._call_began.clear()
        _log(
            "info",
            "session.recovered" if recovery else "session.opened",
            ticket,
            audio=opened.contract.describe(),
        )
        return actor, opened

    async def _watch(self, hosted: _Hosted) -> None:
        ticket, actor, session_id = hosted.ticket, hosted.actor, hosted.ticket.session_id
        try:
            remains: Remains = await actor.finish.remote(session_id)
            self._remains[session_id] = (ticket, remains)
            _log("info", "session.closed", ticket, reason=remains.reason, events=remains.log.cursor)
        except RayError as error:
            self._monitor.metrics.count_interruption()
            # Without the error's own message, which could quote the caller.
            where = [
                line.strip()
                for line in traceback.format_exception_only(error)[0].splitlines()
                if "File" in line
            ]
            _log("error", "session.interrupted", ticket, cause=type(error).__name__, where=where[-3:])
            if not isinstance(error, RayActorError) and ticket.recoveries >= MAX_RETRIED_FAULTS:
                in_background(unwrap(self._commits.forget_session.remote(ticket)))
        del self._hosted[session_id]
        self._monitor.remove(session_id)
        hosted.ended.set()
        asyncio.get_running_loop().call_later(self._settings.resume_window_s, self._forget, ticket)
        while sum(remains.weight for _, remains in self._remains.values()) > MAX_REMAINING_EVENTS:
            self._forget(next(iter(self._remains.values()))[0])
        try:
            with suppress(RayError):
                self._monitor.take_tallies(await actor.wind_up.remote(session_id))
        finally:
            self._pool.release(actor)

    def _forget(self, ticket: Ticket) -> None:
        session_id, ended = ticket.session_id, self._remains.get(ticket.session_id)
        if session_id in self._hosted or (ended and ended[0] is not ticket):  # It has been recovered since.
            return
        for call_id in ticket.call_ids:
            if self._calls.get((ticket.owner, call_id), ("",))[0] == session_id:
                del self._calls[ticket.owner, call_id]
        self._remains.pop(session_id, None)
        if ticket.request.gate:
            in_background(unwrap(self._commits.forget_session.remote(ticket)))

    def _place_all(self) -> None:
        for hosted in self._hosted.values():
            self._place(hosted)

    def _place(self, hosted: _Hosted) -> None:
        placement = self._rollout.placement(hosted.ticket)
        in_background(unwrap(hosted.actor.place.remote(hosted.ticket.session_id, placement)))

    async def _hear_reports(self, actor: ActorHandle) -> None:
        try:
            while True:
                report = await actor.report.remote()  # If taking it fails, the next is still heard.
                asyncio.get_running_loop().call_soon(self._monitor.take_report, actor, report)
        finally:
            self._monitor.forget_actor(actor)

    async def _do_chores(self) -> None:
        while True:
            await asyncio.sleep(CHORES_S)
            self._pool.shrink()
            try:
                await self._rollout.watch()
            except AuricleError as error:
                log("error", "rollout.failed", cause=error.message)

    def _refuse_if_draining(self) -> None:
        if self._draining:
            raise AuricleError("busy", "The server is shutting down.", RETRY_AFTER_S)


def _log(level: Level, event: str, ticket: Ticket, **fields: object) -> None:
    log(level, event, trace_id=ticket.trace_id, session_id=ticket.session_id, key=ticket.owner, **fields)
