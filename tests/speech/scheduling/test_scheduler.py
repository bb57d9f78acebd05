"""On a virtual clock."""

from collections import deque

import pytest

from auricle.speech.engines import Request
from auricle.speech.engines.streams import Pass
from auricle.speech.jobs import Job
from auricle.speech.scheduling.scheduler import BATCH_TURN_S, START, STARTED_PER_WORKER, Scheduler, Task
from tests.recordings import silence

ENCODE = Pass(tuple, None)
WIDE = Pass(tuple, None, run_wide=tuple, width=2)
DECODE = Pass(sorted, None, share=1 / 3)


class Bench:
    """Plays the workers. A job's name is that of its session and its utterance too, unless they are given."""

    def __init__(self, workers=1):
        self.now, self.log, self.ended, self._plans = 0.0, [], {}, {}
        self.scheduler = Scheduler(workers, lambda: self.now)

    def add(self, job_class, name=None, passes=(ENCODE,), utterance=None, session=None, **fields):
        name = name or job_class
        request = Request(silence(0), utterance or name)
        task = Task(Job(name, job_class, request, session=session or name, **fields))
        self._plans[task] = deque(passes)
        self.scheduler.add(task)
        return task

    def begin(self):
        """The next step that runs a model."""
        self.ended |= {task.job.id: task for task in self.scheduler.take_ended()}
        step = self.scheduler.next_step()
        if step and step.passes[0] is START:
            self.finish(step, 0)
            return self.begin()
        return step

    def finish(self, step, seconds=0.1):
        self.now += seconds
        for task in step.tasks:
            task.next = self._plans[task].popleft() if self._plans[task] else None
        self.scheduler.finish_step(step, seconds)

    def run(self, steps=1000, seconds=0.1):
        """On one worker. Returns all steps so far, in capitals those of the encoder."""
        while steps and (step := self.begin()):
            self.log.append(names(step).upper() if step.passes[0].share == 1 else names(step))
            self.finish(step, seconds)
            steps -= 1
        return self.log


def names(step):
    return "".join(task.job.id for task in step.tasks)


def test_finals_go_before_earlies_partials_and_background_work():
    bench = Bench()
    for job_class in ("batch", "partial", "early", "final"):
        bench.add(job_class)
    assert bench.run(seconds=0.01) == ["FINAL", "EARLY", "PARTIAL", "BATCH"]


def test_overtaken_expired_and_cancelled_jobs_never_run():
    bench = Bench()
    bench.add("partial", "overtaken", utterance="a")
    bench.add("partial", "expired", expires_in_ms=50)
    bench.scheduler.drop(bench.add("final", "cancelled"), "it was cancelled")
    bench.add("early", utterance="a")
    assert bench.run() == ["EARLY"]
    assert {name: task.dropped_for for name, task in bench.ended.items()} == {
        "overtaken": "newer audio has come",
        "cancelled": "it was cancelled",
        "expired": "it expired in the queue",
        "early": "",
    }


@pytest.mark.parametrize("background", ["batch", "shadow"])
def test_background_work_takes_every_worker_only_while_nobody_is_live(background):
    bench = Bench(workers=2)
    bench.add(background, "a", [ENCODE] * 2)
    bench.add(background, "b", [ENCODE] * 2)
    steps = [bench.begin(), bench.begin()]
    assert list(map(names, steps)) == ["a", "b"]
    for step in steps:
        bench.finish(step)
    bench.add("partial")
    bench.run(steps=1)
    assert (bench.log, names(bench.begin()), bench.begin()) == (["PARTIAL"], "a", None)


def test_a_session_that_turns_out_to_be_a_recording_does_not_keep_a_worker_from_itself():
    bench = Bench(workers=2)
    bench.add("partial", session="s")
    bench.run()
    for name in "ab":
        bench.add("batch", name, session="s")
    assert [names(bench.begin()), names(bench.begin())] == ["a", "b"]


def test_only_so_many_jobs_are_started_but_a_final_always_is():
    bench = Bench()
    partials = [bench.add("partial", name, [ENCODE, DECODE]) for name in "abcdefgh"]
    bench.run(steps=1)
    bench.add("final")
    assert bench.run(steps=1) == ["A", "FINAL"]
    assert sum(task.started_at is not None for task in partials) == STARTED_PER_WORKER


def test_like_passes_go_together_and_the_oldest_first():
    bench = Bench()
    for number in range(1, 5):
        bench.add("final", str(number), [Pass(sorted, None, 1 / 8, kind=number % 2)])
    assert bench.run() == ["13", "24"]


def test_background_jobs_gather_and_then_keep_step_in_runs_that_fit():
    bench = Bench()
    for name in "abcd":
        bench.add("batch", name, [ENCODE, DECODE, DECODE])
    assert bench.run() == ["A", "B", "C", "D", "abc", "abc", "d", "d"]


def test_a_final_keeps_its_worker_to_the_end_and_others_only_ride_along():
    bench = Bench()
    for name in "ac":
        bench.add("batch", name, [ENCODE, DECODE, DECODE, DECODE])
    bench.run(steps=1)
    bench.add("final", "b", [ENCODE, DECODE, DECODE])
    assert bench.run() == ["A", "B", "ba", "ba", "C", "ac", "c", "c"]


def test_a_dropped_job_ends_after_its_present_pass_and_the_others_go_on():
    bench = Bench()
    first, _ = (bench.add("batch", name, [ENCODE, DECODE, DECODE, DECODE]) for name in "ab")
    bench.run(steps=3)
    bench.scheduler.drop(first, "it was cancelled")
    assert bench.run() == ["A", "B", "ab", "b", "b"]


@pytest.mark.parametrize(
    ("job_classes", "workers"),
    [(["final"], 2), (["final", "final"], 1), (["partial"], 1), (["batch"], 2), (["batch", "batch"], 1)],
)
def test_a_pass_borrows_only_workers_that_no_caller_needs(job_classes, workers):
    bench = Bench(workers=2)
    for number, job_class in enumerate(job_classes):
        bench.add(job_class, str(number), [WIDE])
    assert bench.begin().workers == workers


def test_a_short_recording_does_not_wait_behind_a_long_one():
    bench = Bench()
    for number in range(16):
        bench.add("batch", f"long{number}", session="long")
    bench.run(steps=1)
    bench.add("batch", "short")
    assert bench.run().index("SHORT") <= STARTED_PER_WORKER + 1


def test_an_upload_gets_its_turns_among_callers_who_leave_little_time():
    bench = Bench()
    for number in range(16):
        bench.add("batch", str(number), session="upload")
    waits = []
    for tick in range(30):
        bench.now = max(bench.now, tick)
        final = bench.add("final")
        bench.run(steps=2, seconds=0.45)
        waits.append(final.started_at - final.queued_at)
    started = [task.started_at for task in bench.ended.values() if task.job.job_class == "batch"]
    assert max(waits) == 0 and sum(at > 30 - 3 * BATCH_TURN_S for at in started) in (2, 3)


def test_a_shared_pass_is_charged_once_and_a_backlog_counts_as_load():
    bench = Bench()
    tasks = [bench.add("final", name, [DECODE]) for name in "abc"]
    bench.run(seconds=0.3)
    assert [task.busy_s for task in tasks] == pytest.approx([0.1] * 3)
    bench.add("final")
    before = bench.scheduler.offered
    bench.now += 60
    assert before < 0.1 and bench.scheduler.offered == pytest.approx(1, abs=0.01)


def test_partials_stop_when_finals_fill_the_workers():
    bench = Bench()
    bench.add("final")
    bench.run(seconds=6)
    assert bench.add("partial").dropped_for == "the transcriber is overloaded"
