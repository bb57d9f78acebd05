"""The actor that hosts sessions. Each has its own state, of which nothing is left when it ends."""

import asyncio
import logging
from collections import Counter
from dataclasses import dataclass, field

from ..speech import entities
from ..speech.events import AnyEvent, AudioStats, CloseReason, Decision, Opened, Playback
from ..speech.jobs import Job, Result
from ..speech.logs import start_logging
from ..speech.messages import Configure
from ..speech.profiles import Profiles
from ..speech.rollout.state import Arm
from ..speech.rollout.tally import Tally
from ..speech.session import End, Input, Recover
from ..speech.session.ticket import Ticket
from ..speech.turns.silero import Silero
from . import hotline
from .calls import in_background
from .hosted import HostedSession, Placement
from .live import LiveSession, Receipt, Remains
from .route import Route
from .setup import Setup

REPORT_S = 2
# A call costs more than the audio in it, so a crowded actor takes audio in larger pieces.
SLACK_PER_SESSION_MS, MAX_SLACK_MS = 40, 200


@dataclass
class Report:
    """What an actor's sessions have done since its last report."""

    tallies: list[tuple[str, Arm, Tally]] = field(default_factory=list)
    jobs: Counter[str] = field(default_factory=Counter)
    """Those that wait for a result now, by class."""
    loads: list[tuple[str | None, float, float]] = field(default_factory=list)
    """The model, load and slowdown of each result."""


class SessionEnded(Exception):
    """The directory has what remains of it."""


class SessionActor:
    """Every call names its session, so a late call cannot reach another caller's."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._routes = {model: Route(each) for model, each in setup.transcribers.items()}
        self._sessions: dict[str, HostedSession] = {}
        self._ended: dict[str, HostedSession] = {}  # Their bundles and shadows are being finished.
        self._report = Report()
        self._has_news = asyncio.Event()

    async def warm_up(self) -> None:
        """Pays for the VAD model and the routes to the deployments before a caller has to."""
        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        start_logging(self._setup.settings.log_level)
        Silero()
        entities.warm_up()
        await hotline.answer(self, hotline.address_of(hotline.own_actor()))
        in_background(self._find_routes())  # One that is down must not hold up a replacement actor.

    async def open(
        self, ticket: Ticket, token: str, placement: Placement, recovery: Recover | None = None
    ) -> Opened:
        start = self._setup.start(ticket, placement.steering)
        hosted = self._sessions[ticket.session_id] = HostedSession(
            self._setup, ticket, token, start, self._transcribe
        )
        self._has_news.set()
        return hosted.begin(placement, recovery)

    async def finish(self, session_id: str) -> Remains:
        """Returns when the session has ended."""
        try:
            return await self._find(session_id).remains
        finally:
            self._ended[session_id] = self._sessions.pop(session_id)

    async def wind_up(self, session_id: str) -> Report:
        """Returns the session's last counts, when nothing of it is left here."""
        await self._ended[session_id].wind_up()
        hosted = self._ended.pop(session_id)
        return Report([(session_id, arm, tally) for arm, tally in hosted.tallies()])

    async def report(self) -> Report:
        """Waits while there are no sessions, so it also tells at once when an idle actor dies."""
        await self._has_news.wait()
        await asyncio.sleep(REPORT_S)
        if not self._sessions:
            self._has_news.clear()
        report, self._report = self._report, Report()
        for session_id, hosted in self._sessions.items():
            report.tallies += [(session_id, arm, tally) for arm, tally in hosted.tallies() if tally]
            report.jobs.update(job.job_class for job, _ in hosted.live.jobs.values())
        return report

    async def place(self, session_id: str, placement: Placement) -> None:
        if hosted := self._sessions.get(session_id):
            hosted.place(placement)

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
        slack_ms = min(SLACK_PER_SESSION_MS * max(len(self._sessions) - 2, 0), MAX_SLACK_MS)
        return await self._find(session_id).feed(epoch, inputs, slack_ms)

    async def events(self, session_id: str, epoch: int, cursor: int, is_socket: bool) -> list[AnyEvent]:
        return await self._find(session_id).events(epoch, cursor, is_socket=is_socket)

    async def disconnect(self, session_id: str, epoch: int) -> None:
        self._find(session_id).disconnect(epoch)

    async def end(self, session_id: str, reason: CloseReason) -> None:
        self._find(session_id).handle(End(reason))

    def _find(self, session_id: str) -> LiveSession:
        if session_id not in self._sessions:
            raise SessionEnded
        return self._sessions[session_id].live

    async def _find_routes(self) -> None:
        for route in self._routes.values():
            await route.find()
        await self._setup.commits.ready.remote()

    async def _transcribe(self, job: Job) -> Result:
        result = await self._routes[job.model].run(job)
        self._report.loads.append((job.model, result.load, result.slowdown))
        return result
