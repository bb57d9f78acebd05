"""A second machine on a live session's input, with the candidate profiles. Nobody hears from it."""

from dataclasses import replace

from ..speech.events import AnyEvent, Event
from ..speech.gate.downstream import NotStored, Stored
from ..speech.jobs import Job, Result
from ..speech.profiles.choice import Steering
from ..speech.rollout.comparison import Disagreement
from ..speech.rollout.tally import Tallier
from ..speech.session import Input, Output, Session, Tick
from .driver import Driver, Transcribe

EXPIRES_MS = 10_000


class Shadow(Driver):
    def __init__(self, machine: Session, live: Session, transcribe: Transcribe) -> None:
        super().__init__(machine, self._transcribe_if_spare)
        self.tallier = Tallier()
        self.tallier.count("sessions")
        self._live, self._transcribe_now = live, transcribe
        self._disagreement = Disagreement()

    @property
    def is_running(self) -> bool:
        return not self.stopped.is_set()

    def observe(self, _at: float, input: Input, events: list[AnyEvent]) -> None:
        for event in events:
            self._disagreement.observe(event, is_shadow=False)
        if not isinstance(input, Result | Stored | NotStored | Tick | Steering):
            self._loop.call_soon(self.handle, input)  # After the live session has been answered.
        self._compare()

    def _on_outputs(self, at: float, input: Input, outputs: list[Output]) -> None:
        for event in outputs:
            if isinstance(event, Event):
                self.tallier.observe(event)
                self._disagreement.observe(event, is_shadow=True)
        if self.machine.congested:
            self._shed()
        elif isinstance(input, Result):
            self._compare()

    def _on_failure(self, at: float, input: Input, error: Exception) -> None:
        self.tallier.count("shed")

    def _compare(self) -> None:
        tracks = (*self.machine.tracks, *self._live.tracks)
        if (self.is_running or self.machine.closed) and not any(
            track.reconciler.segments for track in tracks
        ):
            words, changed = self._disagreement.take()
            self.tallier.count("compared_words", words)
            self.tallier.count("changed_words", changed)

    def _shed(self) -> None:
        self.tallier.count("shed", self.is_running)
        self.stop()

    async def _transcribe_if_spare(self, job: Job) -> Result:
        if not self.machine.profiles.decides_finals(job.job_class):
            return Result(job.id, None)
        # Under names of its own, or it would take the place of the caller's partials and streams.
        request = replace(job.request, utterance_id=f"shadow:{job.request.utterance_id}")
        apart = replace(job, request=request, session=f"shadow:{job.session}")
        result = await self._transcribe_now(replace(apart, job_class="shadow", expires_in_ms=EXPIRES_MS))
        if result.was_dropped:
            self._shed()
        return result
