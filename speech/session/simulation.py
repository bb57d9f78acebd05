"""Drives the session machine in virtual time, as an actor with one idle worker would in real time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..events import AnyEvent, Event
from ..gate.downstream import Stored
from ..jobs import Cancel, Job, Result
from .checkpoint import Store
from .machine import Input, Session, Tick

Timed = tuple[float, AnyEvent]


def simulate(
    session: Session, inputs: Iterable[tuple[float, Input]], recognize: Callable[[Job], Result]
) -> Iterator[Timed]:
    """Each event with its time. A job takes as long as its result's `decode_ms` says."""
    simulation = _Simulation(session, recognize)
    for at, input in inputs:
        yield from simulation.run_until(at)
        yield from simulation.give(input, at)
    yield from simulation.run_until(float("inf"))


class _Simulation:
    def __init__(self, session: Session, recognize: Callable[[Job], Result]) -> None:
        self._session, self._recognize = session, recognize
        self._now = float("-inf")
        self._waiting: dict[str, tuple[float, Job]] = {}
        self._running: tuple[float, Result] | None = None

    def run_until(self, until: float) -> Iterator[Timed]:
        while not self._session.closed:
            self._start_job()
            deadline = self._session.deadline
            if self._running and self._running[0] <= min(until, until if deadline is None else deadline):
                (done_at, result), self._running = self._running, None
                yield from self.give(result, done_at)
            elif deadline is not None and deadline <= until:
                yield from self.give(Tick(), deadline)
            else:
                return

    def give(self, input: Input, at: float) -> Iterator[Timed]:
        self._now = now = max(self._now, at)
        stored = []
        for output in self._session.handle(input, now):
            match output:
                case Job():
                    self._waiting[output.id] = (now, output)
                case Cancel():
                    self._waiting.pop(output.job_id, None)
                case Store() if output.decision:
                    stored.append(Stored(output.decision))
                case Event():
                    yield now, output
        for answer in stored:
            yield from self.give(answer, now)

    def _start_job(self) -> None:
        if self._waiting and not self._running:
            queued_at, job = min(self._waiting.values(), key=lambda each: each[1].job_class == "partial")
            del self._waiting[job.id]
            result = replace(self._recognize(job), queue_ms=self._now - queued_at)
            self._running = (self._now + result.decode_ms, result)
