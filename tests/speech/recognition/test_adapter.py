import threading
from pathlib import Path

import numpy as np
import pytest

from auricle.speech.engines import Capabilities, Request, Transcript
from auricle.speech.engines.loader import load_engine
from auricle.speech.engines.streaming import StreamingEngine
from auricle.speech.events import EarlyWithdrawn, Final, Partial
from auricle.speech.jobs import Job
from auricle.speech.recognition.adapter import Adapted
from auricle.speech.scheduling.workers import Workers
from tests.driver import Driver
from tests.recordings import scene, spoken


class Echo:
    """Transcribes each sample as its value."""

    def __init__(self):
        self.fed, self.audio = [], []
        self.closes = 0
        self.on_feed = lambda: None

    def feed(self, audio):
        self.on_feed()
        self.audio.append(audio)
        self.fed.append("".join(str(int(sample)) for sample in audio))
        return Transcript("".join(self.fed))

    def finish(self):
        return Transcript("".join(self.fed) + ".")

    def close(self):
        self.closes += 1


class EchoEngine(StreamingEngine):
    def __init__(self):
        super().__init__(max_idle_streams=2)
        self.streams, self.workers = [], Workers(Adapted(self, workers=2))

    def open(self, request):
        self.streams.append(Echo())
        return self.streams[-1]

    def submit(self, caller, samples, partial=True):
        request = Request(np.arange(samples, dtype=np.float32), caller, partial)
        job_class = "partial" if partial else "final"
        return self.workers.submit(Job("", job_class, request, session=caller, is_last=not partial))

    def ask(self, *arguments, **options):
        result = self.submit(*arguments, **options).result()
        return result.error or result.transcript.text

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


@pytest.mark.parametrize("on_workers", [True, False])
def test_lone_requests_share_nothing(engine, on_workers):
    transcribe = engine.workers.transcribe if on_workers else engine.transcribe
    requests = [Request(np.arange(samples, dtype=np.float32), partial=samples == 2) for samples in (2, 3)]
    assert [transcribe(request).text for request in requests] == ["01", "012."]
    assert engine.closes == [1, 1]


def test_the_longest_unused_stream_is_closed_and_its_utterance_goes_on(engine):
    for utterance_id in "abac":
        engine.ask(utterance_id, 2)
    assert engine.closes == [0, 1, 0]
    assert engine.ask("b", 3, partial=False) == "012."


def test_a_final_that_comes_while_a_partial_is_fed_goes_on_with_its_stream(engine):
    engine.ask("a", 1)
    feeding, go_on = threading.Event(), threading.Event()
    engine.streams[0].on_feed = lambda: feeding.set() or go_on.wait(60)
    partial = engine.submit("a", 2)
    assert feeding.wait(60)
    final = engine.submit("a", 3, partial=False)
    go_on.set()
    assert [each.result().transcript.text for each in (partial, final)] == ["01", "012."]
    assert ([stream.fed for stream in engine.streams], engine.closes) == ([["0", "1", "2"]], [1])


@pytest.mark.parametrize(
    ("vad_profile", "pause"), [("near-field-v1", 0.25), ("dictation-v1", 0.8), ("semantic-v1", 0.25)]
)
def test_a_turn_with_pauses_is_one_stream_with_each_sample_once_at_one_gain(engine, vad_profile, pause):
    quiet, loud = spoken("weather") / 9, spoken("delivery")
    driver = Driver(engine.workers, vad_profile=vad_profile)
    driver.speak(0.5, quiet, pause, loud, pause, quiet, pause, loud, 3).close()
    ((final,), (stream,)) = driver.of(Final), engine.streams
    assert driver.of(EarlyWithdrawn) and final.text.endswith(".") and stream.closes == 1
    fed, sent = np.concatenate(stream.audio), scene(0.5, quiet, pause, loud, pause, quiet, pause, loud, 3)
    assert len(fed) >= (final.end_ms - final.start_ms) * 16
    np.testing.assert_allclose(fed, sent[final.start_ms * 16 :][: len(fed)], atol=0.01)


def test_a_broken_stream_is_closed_and_not_used_again(engine):
    engine.ask("a", 1)
    engine.streams[0].on_feed = lambda: 1 / 0
    assert engine.ask("a", 2).startswith("ZeroDivisionError")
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
    final = engine.transcribe(Request(audio, "call"))
    assert (final, final.model) == (Transcript("442#"), "custom_engine:KeypadEngine")


class DocumentedEngine:
    """As docs/engines.md shows one."""

    capabilities = Capabilities(sample_rate_hz=8000, confidence=True)

    def __init__(self, options):
        self.model = options.model

    def transcribe(self, request):
        return Transcript(f"{self.model} heard {len(request.audio) // 8000} s", confidence=0.5)


def test_an_engine_with_only_transcribe_serves_a_call_at_its_own_rate(tmp_path):
    engine = load_engine(engine=f"{__name__}:DocumentedEngine", model="mine", cache_dir=tmp_path)
    driver = Driver(engine).speak(0.5, "weather", 1)
    (final,) = driver.of(Final)
    assert (final.text, final.confidence, final.words) == ("mine heard 2 s", 0.5, None)
    assert driver.of(Partial)[0].text == "mine heard 0 s"
