"""Decides which passes a worker runs next. It has no thread or lock, and is given its clock."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..engines.streams import Pass
from ..jobs import URGENT, Job, JobClass
from .load import COMFORTABLE, MEMORY_S, LoadMeter

# A job ranks as if it had come this much later. Finals and early transcripts go before all the rest, among
# which batch work, which never expires, is put off but not starved.
HANDICAP_S: dict[JobClass, float] = {"final": 0, "early": 0.5, "partial": 0, "batch": 5, "shadow": 55}
BACKGROUND = ("batch", "shadow")
LIVE_MEMORY_S = 30
BATCH_TURN_S = 5  # However busy live callers keep the workers, a batch job may start this often.
STARTED_PER_WORKER = 4  # A started job holds its encoding. This many can share a decoder's pass.
START = Pass(list, None, share=1 / STARTED_PER_WORKER)
"""A job's first pass, after which it shows what it needs."""


@dataclass(eq=False)
class Task:
    job: Job
    queued_at: float = 0
    next: Pass[Any, Any] | None = START
    """None once it has its result."""
    started_at: float | None = None
    turn_at: float = 0
    """Its place in line: when it came, or when the last job of its session started before it."""
    busy_s: float = 0
    is_running: bool = False
    dropped_for: str = ""

    @property
    def is_urgent(self) -> bool:
        return self.job.job_class in URGENT

    @property
    def is_background(self) -> bool:
        return self.job.job_class in BACKGROUND

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.is_urgent, self.turn_at + HANDICAP_S[self.job.job_class]


@dataclass(frozen=True, eq=False)
class Step:
    """Tasks whose passes run as one. The first was chosen, and the others ride along."""

    tasks: list[Task]
    passes: list[Pass[Any, Any]]
    workers: int
    """With more than one, it runs wide."""


class Scheduler:
    """The queue needs no bound of its own: each session has only a few jobs out at a time."""

    def __init__(self, workers: int, clock: Callable[[], float], reserved: int = 0) -> None:
        """`reserved` workers take only finals and early transcripts."""
        self.meter = LoadMeter(workers, clock)
        self.tasks: list[Task] = []
        self._workers, self._clock, self._reserved = workers, clock, reserved
        self._steps: list[Step] = []
        self._live_at: dict[str, float] = {}  # By session.
        self._batch_at = -math.inf

    @property
    def offered(self) -> float:
        """In replicas. A backlog adds up to one more."""
        now = self._clock()
        waited_s = sum(now - task.queued_at for task in self.tasks if task.is_urgent and not task.is_running)
        return self.meter.offered + min(waited_s / self._workers / MEMORY_S, 1)

    def add(self, task: Task) -> None:
        job, task.queued_at = task.job, self._clock()
        task.turn_at = task.queued_at
        for older in self.tasks:
            if (
                older.job.job_class == "partial"
                and older.job.request.utterance_id == job.request.utterance_id
            ):
                self.drop(older, "newer audio has come")
        if not task.is_background:
            self._live_at[job.session] = task.queued_at
        elif job.job_class == "batch":  # A recording's first seconds pass for a live call.
            self._live_at.pop(job.session, None)
        if job.job_class == "partial" and self.meter.stops_partials:
            self.drop(task, "the transcriber is overloaded")
        self.tasks.append(task)

    def drop(self, task: Task, cause: str) -> None:
        """It gets no further pass."""
        task.dropped_for = task.dropped_for or cause

    def next_step(self) -> Step | None:
        """For an idle worker. None if nothing may run now, which time alone can change."""
        now, idle = self._clock(), self._workers - sum(step.workers for step in self._steps)
        ready = [task for task in self.tasks if task.next and not (task.is_running or task.dropped_for)]
        ready.sort(key=lambda task: task.rank)
        if idle < 1 or not (first := self._choose(ready, now)):
            return None
        tasks = self._company(first, ready)
        passes = [task.next for task in tasks if task.next]
        may_borrow = first.is_urgent or (first.is_background and not self._live_at)
        is_wide = (
            may_borrow
            and passes[0].run_wide
            and idle >= passes[0].width
            and not self._needs_worker(ready, tasks)
        )
        for task in tasks:
            task.is_running = True
            if task.started_at is None:
                self._start(task, now)
        self._steps.append(step := Step(tasks, passes, passes[0].width if is_wide else 1))
        return step

    def finish_step(self, step: Step, seconds: float) -> None:
        """After each of its tasks has been given its next pass."""
        self._steps.remove(step)
        total = sum(each.share for each in step.passes)
        for task, each in zip(step.tasks, step.passes, strict=True):
            task.is_running = False
            task.busy_s += seconds * step.workers * each.share / total

    def take_ended(self) -> list[Task]:
        """Those that have their result, were dropped or have expired."""
        now = self._clock()
        for task in self.tasks:
            expires_in_ms = task.job.expires_in_ms
            if (
                task.started_at is None
                and expires_in_ms is not None
                and now > task.queued_at + expires_in_ms / 1000
            ):
                self.drop(task, "it expired in the queue")
        ended = [task for task in self.tasks if not task.is_running and (task.dropped_for or not task.next)]
        for task in ended:
            self.tasks.remove(task)
            self.meter.add(task.job.job_class, None if task.started_at is None else task.busy_s)
            if task.job.job_class == "partial" and not task.next:
                self.meter.add_wait(now - task.queued_at - task.busy_s)
        return ended

    def _choose(self, ready: list[Task], now: float) -> Task | None:
        may_start, background = self._room > 0, self._background_allowance(now)
        has_worker = sum(not step.tasks[0].is_urgent for step in self._steps) < self._workers - self._reserved
        allowed = [
            task
            for task in ready
            if (task.is_urgent or (has_worker and (may_start or task.started_at is not None)))
            and (not task.is_background or background(task))
        ]
        if allowed and allowed[0].is_background:  # Passes that can be shared wait, so that more gather.
            unshared = (
                t for t in allowed if t.is_background and t.next and (t.next is START or t.next.share > 0.5)
            )
            return next(unshared, allowed[0])
        return next(iter(allowed), None)

    def _company(self, first: Task, ready: list[Task]) -> list[Task]:
        """One job of each session starts at a time, and only with jobs of its own class."""
        assert first.next
        tasks, filled = [first], first.next.share
        for task in ready:
            if task is first or not task.next or filled + task.next.share > 1 + 1e-9:
                continue
            if task.next is START and (
                task.job.job_class != first.job.job_class
                or task.is_background
                or any(task.job.session == other.job.session for other in tasks)
                or not (task.is_urgent or len(tasks) < self._room)
            ):
                continue
            if task.next.run == first.next.run and task.next.kind == first.next.kind:
                tasks.append(task)
                filled += task.next.share
        return tasks

    @staticmethod
    def _needs_worker(ready: list[Task], running: list[Task]) -> bool:
        return any(task not in running and task.is_urgent >= running[0].is_urgent for task in ready)

    def _start(self, task: Task, now: float) -> None:
        """Its session's other jobs go to the back of the line, so that no session can crowd out another."""
        task.started_at = now
        if task.job.job_class == "batch":
            self._batch_at = now
        for other in self.tasks:
            if other.started_at is None and other.job.session == task.job.session:
                other.turn_at = now

    @property
    def _room(self) -> int:
        """How many more jobs that are not urgent may start."""
        started = (task for task in self.tasks if task.started_at is not None and not task.is_urgent)
        return STARTED_PER_WORKER * self._workers - sum(1 for _ in started)

    def _background_allowance(self, now: float) -> Callable[[Task], bool]:
        """A pass cannot be interrupted, so background work takes only workers that live callers can spare."""
        self._live_at = {session: at for session, at in self._live_at.items() if now - at <= LIVE_MEMORY_S}
        if not self._live_at:
            return lambda _: True
        running = sum(step.workers for step in self._steps if step.tasks[0].is_background)
        left, live = self._workers - running - 1, self.meter.live
        if left > 0 and live * self._workers < COMFORTABLE * left:
            return lambda _: True
        is_due = (self._workers == 1 and live < COMFORTABLE / 2) or now - self._batch_at > BATCH_TURN_S
        return lambda task: (
            not running and (task.started_at is not None or (is_due and task.job.job_class == "batch"))
        )
