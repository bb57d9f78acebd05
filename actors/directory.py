"""The deployment that gives each session an actor, and finds it again for its owner."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import ray
from ray.exceptions import RayActorError, RayError
from ray.serve.handle import DeploymentHandle

from ..speech.errors import AuricleError
from ..speech.events import Opened
from ..speech.gate.policy import Policy
from ..speech.messages import Open
from ..speech.profiles import Library
from ..speech.settings import Settings
from .live import Remains
from .pool import ActorHandle, WarmPool
from .session import SessionActor, Setup

CALL_WAIT_S = 30
MAX_REMAINING_EVENTS = 100_000
logger = logging.getLogger("ray.serve")


@dataclass(frozen=True)
class _Hosted:
    token: str
    actor: ActorHandle
    ended: asyncio.Task[None]


class SessionDirectory:
    async def __init__(
        self,
        settings: Settings,
        library: Library,
        policy: Policy,
        transcriber: DeploymentHandle,
        commits: DeploymentHandle,
    ) -> None:
        self._settings = settings
        self._setup = Setup(
            transcriber, commits, library, policy, settings.resume_window_s, settings.idle_session_s
        )
        actor_class = ray.remote(SessionActor).options(num_cpus=0)
        self._pool = WarmPool(lambda: actor_class.remote(self._setup), settings.warm_sessions)
        self._hosted: dict[str, _Hosted] = {}
        self._remains: dict[str, Remains] = {}
        self._calls: dict[
            str, tuple[str, str]
        ] = {}  # A telephone system's name for a session, to its id and token.
        self._call_began = asyncio.Event()
        self._opening = 0
        self._draining = False
        await self._pool.fill()

    async def check_ready(self) -> None:
        self._refuse_if_draining()
        await self._setup.transcriber.capabilities.remote()
        await self._setup.commits.ready.remote()

    async def open(self, request: Open, call_ids: Sequence[str] = ()) -> tuple[ActorHandle, Opened]:
        self._refuse_if_draining()
        if len(self._hosted) + self._opening >= self._settings.max_sessions:
            raise AuricleError(
                "busy", f"The server is at its limit of {self._settings.max_sessions} sessions."
            )
        # A caller that hangs up meanwhile must not strand the actor.
        return await asyncio.shield(self._open(request, call_ids))

    async def find(self, session_id: str, token: str) -> ActorHandle | Remains:
        """A wrong token gets the same answer as a wrong id."""
        if (hosted := self._hosted.get(session_id)) and _matches(token, hosted.token):
            return hosted.actor
        if (remains := self._remains.get(session_id)) and _matches(token, remains.opened.token):
            return remains
        raise AuricleError(
            "unknown_session", "There is no such session, it has expired, or the token is wrong."
        )

    async def find_remains(self, session_id: str, token: str) -> ActorHandle | Remains:
        """For a session whose actor says that it has ended, which the directory may not have heard yet."""
        if hosted := self._hosted.get(session_id):
            await asyncio.shield(hosted.ended)
        return await self.find(session_id, token)

    async def list_calls(self) -> list[str]:
        return list(self._calls)

    async def find_call(self, call_id: str) -> tuple[str, str]:
        """Waits a while, since an application knows a call's id before its audio starts."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CALL_WAIT_S):
                while call_id not in self._calls:
                    await self._call_began.wait()
                return self._calls[call_id]
        raise AuricleError("unknown_session", f"No such call began within {CALL_WAIT_S} s.")

    async def drain(self, timeout_s: float) -> None:
        """Refuses new sessions, and lets the open ones finish their turns."""
        self._draining = True
        for session_id, hosted in self._hosted.items():
            hosted.actor.end.remote(session_id, "shutdown")
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(each.ended for each in self._hosted.values())), timeout_s)

    async def _open(self, request: Open, call_ids: Sequence[str]) -> tuple[ActorHandle, Opened]:
        session_id, token = secrets.token_hex(16), secrets.token_urlsafe(24)
        self._opening += 1
        try:
            while True:
                actor = await self._pool.acquire()
                try:
                    opened = await actor.open.remote(session_id, token, request)
                    break
                except RayActorError:  # It died while it was idle.
                    continue
                except RayError:
                    self._pool.release(actor)
                    raise
        finally:
            self._opening -= 1
        self._hosted[session_id] = _Hosted(token, actor, asyncio.create_task(self._watch(session_id, actor)))
        self._calls |= dict.fromkeys(call_ids, (session_id, token))
        self._call_began.set()
        self._call_began.clear()
        return actor, opened

    async def _watch(self, session_id: str, actor: ActorHandle) -> None:
        try:
            self._remains[session_id] = await actor.finish.remote(session_id)
        except RayError:
            logger.exception("Session %s was lost.", session_id)
            ray.kill(actor)
        else:
            self._pool.release(actor)
        del self._hosted[session_id]
        asyncio.get_running_loop().call_later(self._settings.resume_window_s, self._forget, session_id)
        while sum(len(remains.log) for remains in self._remains.values()) > MAX_REMAINING_EVENTS:
            self._forget(next(iter(self._remains)))

    def _forget(self, session_id: str) -> None:
        self._remains.pop(session_id, None)
        self._calls = {name: call for name, call in self._calls.items() if call[0] != session_id}

    def _refuse_if_draining(self) -> None:
        if self._draining:
            raise AuricleError("busy", "The server is shutting down.")


def _matches(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())
