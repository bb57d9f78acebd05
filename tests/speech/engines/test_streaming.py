from pathlib import Path

import numpy as np
import pytest

from auricle.speech.engines import Request, Transcript
from auricle.speech.engines.loader import load_engine
from auricle.speech.engines.streaming import StreamingEngine


class Echo:
    """Transcribes each sample as its value."""

    def __init__(self):
        self.fed = []
        self.closes = 0
        self.on_feed = lambda: None

    def feed(self, audio):
        self.on_feed()
        self.fed.append("".join(str(int(sample)) for sample in audio))
        return Transcript("".join(self.fed))

    def finish(self):
        return Transcript("".join(self.fed) + ".")

    def close(self):
        self.closes += 1


class EchoEngine(StreamingEngine):
    def __init__(self):
        super().__init__(max_idle_streams=2)
        self.streams = []

    def open(self, request):
        self.streams.append(Echo())
        return self.streams[-1]

    def ask(self, utterance_id, samples, partial=True):
        return self.transcribe(Request(np.arange(samples, dtype=np.float32), utterance_id, partial)).text

    @property
    def closes(self):
        return [stream.closes for stream in self.streams]


@pytest.fixture
def engine():
    return EchoEngine()


def test_only_new_audio_is_fed(engine):
    texts = [engine.ask("a", 2), engine.ask("a", 2), engine.ask("a", 4), engine.ask("a", 5, partial=False)]
    assert texts == ["01", "01", "0123", "01234."]
    assert [stream.fed for stream in engine.streams] == [["01", "23", "4"]]
    assert engine.closes == [1]


def test_an_unseen_or_finished_utterance_is_heard_from_its_start(engine):
    assert [engine.ask("a", 3, partial=False), engine.ask("a", 4, partial=False)] == ["012.", "0123."]
    assert engine.closes == [1, 1]


def test_a_final_shorter_than_a_partial_leaves_out_the_rest(engine):
    engine.ask("a", 5)
    assert engine.ask("a", 3, partial=False) == "012."
    assert engine.closes == [1, 1]


def test_requests_without_an_id_share_nothing(engine):
    assert [engine.ask("", 2), engine.ask("", 3)] == ["01", "012"]
    assert engine.closes == [1, 1]


def test_the_longest_unused_stream_is_closed_and_its_utterance_goes_on(engine):
    for utterance_id in "abac":
        engine.ask(utterance_id, 2)
    assert engine.closes == [0, 1, 0]
    assert engine.ask("b", 3, partial=False) == "012."


def test_overlapping_requests_use_separate_streams_and_keep_one(engine):
    engine.ask("a", 1)
    overlapping = []
    engine.streams[0].on_feed = lambda: overlapping.append(engine.ask("a", 3))
    assert (engine.ask("a", 2), overlapping) == ("01", ["012"])
    assert engine.closes == [0, 1]


def test_a_broken_stream_is_closed_and_not_used_again(engine):
    engine.ask("a", 1)
    engine.streams[0].on_feed = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        engine.ask("a", 2)
    assert engine.ask("a", 3) == "012"
    assert engine.closes == [1, 0]


def test_the_example_engine_hears_a_keypad(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples")
    engine = load_engine(engine="custom_engine:KeypadEngine", cache_dir=tmp_path)
    seconds = np.arange(1600) / engine.capabilities.sample_rate_hz
    presses = [
        0.2 * (np.sin(2 * np.pi * row * seconds) + np.sin(2 * np.pi * column * seconds)) * (seconds < 0.1)
        for row, column in [(770, 1209), (770, 1209), (697, 1336), (941, 1477)]
    ]
    audio = np.concatenate(presses).astype(np.float32)
    assert engine.transcribe(Request(audio[:2150], "call", partial=True)).text == "44"
    assert engine.transcribe(Request(audio, "call")) == Transcript("442#")
