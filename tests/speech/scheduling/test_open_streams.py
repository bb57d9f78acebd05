import numpy as np
import pytest

from auricle.speech.engines import Capabilities, Request
from auricle.speech.engines.streams import Stream
from auricle.speech.jobs import Job
from auricle.speech.scheduling.open_streams import IDLE_S, OpenStreams


class Counted(Stream):
    closes = 0

    def close(self):
        self.closes += 1
        raise OSError("Not even this fails a job.")


class Engine:
    capabilities = Capabilities(max_idle_streams=2)

    def __init__(self):
        self.now, self.opened = 0, []
        self.streams = OpenStreams(self, lambda: self.now)

    def open(self):
        self.opened.append(Counted())
        return self.opened[-1]

    def using(self, name, samples=1, is_last=False):
        """The name "a2" is the second utterance of session a."""
        request = Request(np.zeros(samples, np.float32), name)
        return self.streams.stream_for(Job("", "partial", request, session=name[0], is_last=is_last))

    def use(self, *arguments, **options):
        with self.using(*arguments, **options) as stream:
            return self.opened.index(stream)

    @property
    def closes(self):
        return [stream.closes for stream in self.opened]


@pytest.fixture
def engine():
    return Engine()


def test_an_utterance_keeps_its_stream_until_its_last_job(engine):
    assert ([engine.use("a1", 1), engine.use("a1", 2)], engine.closes) == ([0, 0], [0])
    assert (engine.use("a1", 2, is_last=True), engine.closes, len(engine.streams)) == (0, [1], 0)


def test_the_next_utterance_closes_the_stream_before_it_but_a_late_final_leaves_the_next_alone(engine):
    uses = [engine.use("a1"), engine.use("a2"), engine.use("a1", is_last=True), engine.use("a2")]
    assert (uses, engine.closes) == ([0, 1, 2, 1], [1, 0, 1])


def test_a_stream_is_closed_only_when_no_job_has_it(engine):
    with engine.using("a1"):
        assert (engine.use("a1", is_last=True), engine.closes) == (0, [0])
    assert engine.closes == [1]


def test_only_idle_streams_are_swept(engine):
    engine.use("a1")
    engine.now = IDLE_S - 1
    engine.use("b1")
    engine.now = IDLE_S
    engine.streams.close_idle()
    assert (engine.closes, engine.use("b1"), engine.use("a1")) == ([1, 0], 1, 2)
