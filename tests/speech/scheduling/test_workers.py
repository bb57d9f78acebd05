import threading
from contextlib import contextmanager

import pytest

from auricle.speech.engines import Capabilities, Request, Transcript
from auricle.speech.engines.streams import Pass, Stream
from auricle.speech.jobs import Job
from auricle.speech.recognition.adapter import Adapted
from auricle.speech.scheduling.workers import Workers
from tests.recordings import silence


class HeldEngine:
    """Holds every request until it is released, so that a queue forms."""

    def __init__(self, requests_per_worker=1):
        self.capabilities = Capabilities(requests_per_worker=requests_per_worker)
        self.requests, self.begun, self.released = {}, threading.Semaphore(0), threading.Event()

    def transcribe(self, request):
        self.requests[request.prompt] = request
        self.begun.release()
        assert self.released.wait(60) and request.prompt != "broken"
        return Transcript(request.prompt)


class Inverter(Stream):
    """An engine whose one pass is shared. It holds the first."""

    capabilities, workers = Capabilities(), 1

    def __init__(self):
        self.runs, self.begun, self.released = [], threading.Semaphore(0), threading.Event()

    def open(self):
        return self

    async def read(self, request):
        return Transcript(str(await Pass(self._invert, int(request.prompt), share=1 / 4)))

    def _invert(self, numbers):
        self.runs.append(numbers)
        self.begun.release()
        assert self.released.wait(60)
        return [1 / number for number in numbers]


def submit(workers, job_class, name):
    return workers.submit(Job(name, job_class, Request(silence(0), name, prompt=name), session=name))


@contextmanager
def released_after(engine):
    try:
        yield engine
    finally:
        engine.released.set()


def test_finals_go_first_a_cancelled_job_never_runs_and_a_broken_one_fails_alone():
    with released_after(HeldEngine()) as engine:
        broken = submit(workers := Workers(Adapted(engine)), "final", "broken")
        assert engine.begun.acquire(timeout=60)
        submit(workers, "final", "cancelled").cancel()
        others = [submit(workers, job_class, job_class) for job_class in ("partial", "final")]
    assert [each.result().transcript for each in others] == [Transcript("partial"), Transcript("final")]
    assert broken.result().error.startswith("AssertionError") and not broken.result().was_dropped
    assert list(engine.requests) == ["broken", "final", "partial"]


def test_a_bad_item_in_a_shared_pass_fails_alone():
    with released_after(Inverter()) as engine:
        submit(workers := Workers(engine), "final", "8")
        assert engine.begun.acquire(timeout=60)
        futures = [submit(workers, "final", number) for number in "102"]
    one, zero, two = (future.result() for future in futures)
    assert (one.transcript.text, zero.transcript, two.transcript.text) == ("1.0", None, "0.5")
    assert zero.error.startswith("ZeroDivisionError") and engine.runs[:2] == [[8], [1, 0, 2]]


def test_an_engine_that_shares_its_workers_gets_more_jobs_but_keeps_room_for_finals():
    with released_after(HeldEngine(requests_per_worker=3)) as engine:
        workers = Workers(Adapted(engine))
        futures = [submit(workers, "partial", name) for name in "abc"]
        assert all(engine.begun.acquire(timeout=60) for _ in range(2))
        futures.append(submit(workers, "final", "final"))
        assert engine.begun.acquire(timeout=60)
        assert {name: each.urgent for name, each in engine.requests.items()} == {"a": 0, "b": 0, "final": 1}
        futures[0].cancel()
        assert [name for name, each in engine.requests.items() if each.is_abandoned()] == ["a"]
    assert [each.result().transcript.text for each in futures[1:]] == ["b", "c", "final"]


def test_a_transcript_names_its_model_and_a_lone_request_raises_what_the_engine_did():
    with released_after(HeldEngine()) as engine:
        workers = Workers(Adapted(engine))
    assert workers.transcribe(Request(silence(0))).model == f"{__name__}:HeldEngine"
    with pytest.raises(AssertionError):
        workers.transcribe(Request(silence(0), prompt="broken"))
