"""One session in its actor, with what watches it: the tally, the bundle and the shadow."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ..speech.bundles.archive import Archive
from ..speech.bundles.journal import Journal
from ..speech.errors import AuricleError
from ..speech.events import AnyEvent, Opened, ReplayRequired, TimedOut
from ..speech.logs import log
from ..speech.profiles.choice import Steering
from ..speech.rollout.state import Arm
from ..speech.rollout.tally import Tallier, Tally
from ..speech.session import Input, Recover, Session
from ..speech.session.start import Start
from ..speech.session.ticket import Ticket
from ..speech.shares import is_in_share
from .archivist import Archivist
from .calls import unwrap
from .driver import Transcribe
from .live import LiveSession
from .recorder import Recorder
from .setup import Setup
from .shadow import Shadow

SHADOW_GRACE_S = 15


@dataclass(frozen=True)
class Placement:
    """A session's part in the rollout."""

    steering: Steering
    shadow: Steering | None = None


class HostedSession:
    def __init__(
        self, setup: Setup, ticket: Ticket, token: str, start: Start, transcribe: Transcribe
    ) -> None:
        settings, machine = setup.settings, start.session()
        opened = Opened(
            session_id=ticket.session_id,
            trace_id=ticket.trace_id,
            token=token,
            contract=machine.contract,
            ack=machine.ack(),
            resume_window_s=settings.resume_window_s,
            policy=setup.policy.name if ticket.request.gate else None,
            actions=setup.policy.actions,
            reply_rate_hz=ticket.request.reply_rate_hz,
        )
        recorder = Recorder(
            lambda store: unwrap(setup.commits.save.remote(ticket, store)),
            lambda key, wait_s: unwrap(setup.commits.outcome.remote(key, wait_s)),
            ticket.trace_id,
        )
        self.live = LiveSession(machine, opened, transcribe, recorder, settings.idle_session_s)
        self.live.observers.append(self._observe)
        self.shadow: Shadow | None = None
        self._ticket, self._start, self._transcribe = ticket, start, transcribe
        self._shadow_steering: Steering | None = None
        self._tallier = Tallier()
        self._tallier.count("sessions", not ticket.recoveries)
        self._archivist = None
        if settings.record:
            share = 1 if settings.keep_audio else settings.keep_audio_share
            consent = ticket.request.audio_consent
            keeps = is_in_share(ticket.session_id, share) if consent is None else consent
            journal = Journal(start, machine, ticket.trace_id, keep_audio=keeps)
            bundle = Archive(settings.record).new_bundle(
                journal.received_at.date(), ticket.session_id, ticket.recoveries
            )
            self._archivist = Archivist(journal, bundle, partial(_alarm, self._tallier, ticket.trace_id))
            self.live.observers.append(self._archivist.observe)

    def begin(self, placement: Placement, recovery: Recover | None) -> Opened:
        if placement.shadow and not recovery:  # It has to hear the stream from its start.
            self._cast_shadow(placement.shadow)
        self.live.begin(recovery)
        return self.live.opened

    def place(self, placement: Placement) -> None:
        self.live.handle(placement.steering)
        if self.shadow and placement.shadow != self._shadow_steering:
            self.shadow.stop()
            self.live.observers.remove(self.shadow.observe)
            self.shadow = None

    def tallies(self) -> Iterator[tuple[Arm, Tally]]:
        """What has happened since the last call."""
        machine, shadow = self.live.machine, self.shadow
        yield _arm("shadowed" if shadow else "live", machine), self._tallier.take(machine.stats)
        if shadow:
            yield _arm("shadow", shadow.machine), shadow.tallier.take({})

    async def wind_up(self) -> None:
        if self._archivist:
            await self._archivist.finish()
        if shadow := self.shadow:
            with suppress(TimeoutError):
                await asyncio.wait_for(shadow.stopped.wait(), SHADOW_GRACE_S)
            shadow.stop()

    def _cast_shadow(self, steering: Steering) -> None:
        try:
            machine = self._start.model_copy(update={"steering": steering, "policy": None}).session()
        except AuricleError:
            return
        if machine.profiles != self.live.machine.profiles:
            self.shadow, self._shadow_steering = (
                Shadow(machine, self.live.machine, self._transcribe),
                steering,
            )
            self.live.observers.append(self.shadow.observe)

    def _observe(self, _at: float, _input: Input, events: list[AnyEvent]) -> None:
        for event in events:
            self._tallier.observe(event)
            if isinstance(event, TimedOut | ReplayRequired):
                log("warning", event.type, trace_id=self._ticket.trace_id, item_id=event.item_id)


def _arm(role: str, machine: Session) -> Arm:
    """Without a session's own changes, which would make an arm of each."""
    profiles = machine.profiles
    return Arm(role, *(profile.name.partition("+")[0] for profile in (profiles.vad, profiles.transcription)))


def _alarm(tallier: Tallier, trace_id: str, cause: str) -> None:
    tallier.count("recording_failures")
    log("error", "recording.stopped", trace_id=trace_id, cause=cause)
