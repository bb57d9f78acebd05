"""Drives a session whose inputs are all at hand, on a virtual clock: for files, evaluation and bundles."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace

from ..events import AnyEvent, Event, SpeechStopped
from ..gate.downstream import Stored
from ..jobs import Cancel, Job, Result
from .checkpoint import Store
from .machine import Input, Session, Tick

Timed = tuple[float, AnyEvent]
Submit = Callable[[Job], Future[Result]]


def drive(
    session: Session,
    inputs: Iterable[tuple[float, Input]],
    submit: Submit,
    *,
    timed: bool = False,
    has_captions: Callable[[Job], bool] = lambda _: False,
) -> Iterator[Timed]:
    """Each event with its time. Results enter in the order of their jobs, so every run is the same.

    If it is `timed`, jobs take as long as they really did, one after another, and otherwise no time.
    Inputs that all come at one time have their jobs run together, as many as the session lets out.
    """
    driver = _Driver(session, submit, timed, has_captions)
    try:
        for at, input in inputs:
            yield from driver.run_until(at)
            yield from driver.give(input, at)
        yield from driver.run_until(math.inf)
    finally:
        for pending in driver.pending.values():
            pending.result.cancel()


def answered(result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future


@dataclass(frozen=True)
class _Pending:
    asked_at: float
    result: Future[Result]


class _Driver:
    def __init__(
        self, session: Session, submit: Submit, timed: bool, has_captions: Callable[[Job], bool]
    ) -> None:
        self.pending: dict[str, _Pending] = {}
        self._session, self._submit, self._timed, self._has_captions = session, submit, timed, has_captions
        self._now = self._free_at = -math.inf
        self._put_off: dict[str, tuple[float, Job]] = {}  # Early transcripts, in case they are withdrawn.

    def run_until(self, until: float) -> Iterator[Timed]:
        while not self._session.closed:
            deadline = self._session.deadline
            limit = math.inf if deadline is None else deadline
            if not (self._session.congested and not self._timed):
                limit = min(limit, until)
            if done := self._next_result(limit):
                yield from self.give(*done)
            elif deadline is not None and deadline <= until:
                yield from self.give(Tick(), deadline)
            else:
                return

    def give(self, input: Input, at: float) -> Iterator[Timed]:
        self._now = now = max(self._now, at)
        answers: list[Input] = []
        for output in self._session.handle(input, now):
            match output:
                case Job() if self._session.profiles.decides_finals(output.job_class) or self._has_captions(
                    output
                ):
                    self._start(now, output)
                case Job(job_class="early"):
                    self._put_off[output.id] = now, output
                case Job():
                    answers.append(Result(output.id, None))
                case Cancel():
                    self._put_off.pop(output.job_id, None)
                    if pending := self.pending.pop(output.job_id, None):
                        pending.result.cancel()
                case Store() if output.decision:
                    answers.append(Stored(output.decision))
                case Event():
                    if isinstance(output, SpeechStopped):
                        for job_id in [
                            id for id, (_, job) in self._put_off.items() if job.track == output.track
                        ]:
                            self._start(*self._put_off.pop(job_id))
                    yield now, output
        for answer in answers:
            yield from self.give(answer, now)

    def _start(self, asked_at: float, job: Job) -> None:
        """As batch work, which is never dropped or slowed, since no real caller waits."""
        future = self._submit(replace(job, job_class="batch", expires_in_ms=None))
        self.pending[job.id] = _Pending(asked_at, future)

    def _next_result(self, before: float) -> tuple[Result, float] | None:
        if not self.pending:
            return None
        job_id, pending = next(iter(self.pending.items()))
        if (started_at := max(pending.asked_at, self._free_at)) >= before:
            return None
        result = replace(pending.result.result(), queue_ms=started_at - pending.asked_at, slowdown=1)
        if (done_at := started_at + result.decode_ms * self._timed) > before:
            return None
        del self.pending[job_id]
        self._free_at = done_at
        return result, done_at
