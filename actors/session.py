"""The actor that hosts one session at a time."""

import asyncio
import logging
from dataclasses import dataclass

from ray.serve.handle import DeploymentHandle

from ..speech import entities
from ..speech.engines import Capabilities
from ..speech.events import AnyEvent, AudioStats, CloseReason, Decision, Opened, Playback
from ..speech.gate.policy import Policy
from ..speech.jobs import Job, Result
from ..speech.messages import Configure, Open
from ..speech.profiles import Library, Profiles
from ..speech.session import End, Input, Session
from ..speech.turns.silero import Silero
from .live import LiveSession, Receipt, Remains, now_ms
from .recorder import Recorder


@dataclass(frozen=True)
class Setup:
    """What every session of a server runs with."""

    transcriber: DeploymentHandle
    commits: DeploymentHandle
    library: Library
    policy: Policy
    resume_window_s: float
    idle_s: float


class SessionEnded(Exception):
    """The directory has what remains of it."""


class SessionActor:
    """Every call names its session, so a late call cannot reach the next caller's."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._engine = Capabilities()
        self._sessions: dict[str, LiveSession] = {}

    async def warm_up(self) -> None:
        """Pays for the VAD model and the routes to the deployments before a caller has to."""
        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        Silero()
        entities.warm_up()
        await self._setup.commits.ready.remote()
        self._engine = await self._setup.transcriber.capabilities.remote()

    async def open(self, session_id: str, token: str, request: Open) -> Opened:
        setup = self._setup
        machine = Session(session_id, request, setup.library, self._engine, now_ms(), setup.policy)
        opened = Opened(
            session_id=session_id,
            token=token,
            contract=machine.contract,
            ack=machine.ack,
            resume_window_s=setup.resume_window_s,
            policy=setup.policy.name if request.gate else None,
            actions=setup.policy.actions,
            reply_rate_hz=request.reply_rate_hz,
        )
        recorder = Recorder(setup.commits.append.remote, setup.commits.outcome.remote)
        self._sessions[session_id] = LiveSession(machine, opened, self._transcribe, recorder, setup.idle_s)
        return opened

    async def finish(self, session_id: str) -> Remains:
        """Returns when the session has ended, leaving nothing of it here."""
        try:
            return await self._find(session_id).remains
        finally:
            del self._sessions[session_id]

    async def describe(self, session_id: str) -> Opened:
        return self._find(session_id).opened

    async def dialogue(self, session_id: str) -> list[AnyEvent]:
        return [event for event in self._find(session_id).log if isinstance(event, Decision | Playback)]

    async def stats(self, session_id: str) -> dict[str, AudioStats]:
        return self._find(session_id).machine.stats

    async def resume(self, session_id: str, cursor: int) -> Opened:
        return self._find(session_id).resume(cursor)

    async def resolve(self, session_id: str, request: Configure) -> Profiles:
        return self._find(session_id).machine.resolve(request)

    async def feed(self, session_id: str, epoch: int, inputs: list[Input]) -> Receipt:
        return await self._find(session_id).feed(epoch, inputs)

    async def events(self, session_id: str, epoch: int, cursor: int) -> list[AnyEvent]:
        return await self._find(session_id).events(epoch, cursor)

    async def disconnect(self, session_id: str, epoch: int) -> None:
        self._find(session_id).disconnect(epoch)

    async def end(self, session_id: str, reason: CloseReason) -> None:
        self._find(session_id).handle(End(reason))

    def _find(self, session_id: str) -> LiveSession:
        if session_id not in self._sessions:
            raise SessionEnded
        return self._sessions[session_id]

    async def _transcribe(self, job: Job) -> Result:
        response = self._setup.transcriber.run.remote(job)
        try:
            return await response
        except asyncio.CancelledError:
            response.cancel()
            raise
