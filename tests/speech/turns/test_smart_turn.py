import json
import subprocess
from pathlib import Path

import faster_whisper
import numpy as np
import pytest
import soxr

from auricle.speech import events as e
from auricle.speech.audio.normalizer import level
from auricle.speech.engines import Capabilities, Request, Transcript
from auricle.speech.errors import AuricleError
from auricle.speech.recognition.adapter import Adapted
from auricle.speech.scheduling.workers import Workers
from auricle.speech.settings import Settings
from auricle.speech.turns.silero import WEIGHTS
from auricle.speech.turns.smart_turn import FILE_NAME, SmartTurn, WithSmartTurn, combined, fetch
from tests.clients.libraries import HERE
from tests.driver import Driver, said
from tests.recordings import MODEL, scene, spoken

AUDIO = {
    "whole": scene("weather", 0.2),
    "short": scene("yes"),
    "long": scene("story", "order", "amount", 0.2),
} | {f"cut at {tenths}": spoken("story")[: tenths * 1_600] for tenths in (8, 21, 34)}
PIPECAT = """
import json, sys
from pathlib import Path
import numpy as np
from pipecat.audio.turn.smart_turn import data, local_smart_turn_v3 as v3

model = v3.LocalSmartTurnAnalyzerV3()
clips = np.load(sys.argv[1])
answers = {name: model._predict_endpoint(clips[name])["probability"] for name in clips}
print(json.dumps({"folder": str(Path(data.__file__).parent), "answers": answers}))
"""
SMART = {"eagerness": "medium", "turn_model": "smart-turn"}


@pytest.fixture(scope="module")
def pipecat(tmp_path_factory):
    """Where its package keeps the model, and what its own code makes of the audio."""
    file = tmp_path_factory.mktemp("smart_turn") / "audio.npz"
    np.savez(file, **AUDIO)
    command = ["uv", "run", "--quiet", "--locked", "--project", HERE, "python", "-c", PIPECAT, file]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def model(pipecat):
    return SmartTurn(fetch(pipecat["folder"]))


def test_the_probabilities_are_pipecats(model, pipecat):
    assert min(pipecat["answers"].values()) < 0.5 < max(pipecat["answers"].values())
    ours = {name: model.probability(audio) for name, audio in AUDIO.items()}
    assert ours == pytest.approx(pipecat["answers"], abs=0.01)


def test_any_engine_at_any_rate_is_judged_only_when_asked(model):
    class Wideband:
        capabilities = Capabilities(sample_rate_hz=48_000, model="wide")

        def transcribe(self, request):
            return Transcript("some words")

    engine, audio = Workers(WithSmartTurn(Adapted(Wideband()), model)), scene("weather", 0.2, rate=48_000)
    assert engine.capabilities == Capabilities(sample_rate_hz=48_000, model="wide", turn_model=True)
    assert engine.transcribe(Request(audio)).completeness is None
    judged = engine.transcribe(Request(audio, judge_turn=True))
    assert judged.completeness == pytest.approx(
        model.probability(soxr.resample(level(audio), 48_000, 16_000)), abs=0.01
    )


def test_each_judge_moves_the_other_and_certainties_do_not_break_it():
    assert combined(0.01, 0.6) < 0.5 < combined(0.99, 0.4)
    assert combined(0.5, 0.7) == pytest.approx(0.7)
    assert all(0 <= combined(first, second) <= 1 for first in (0, 1) for second in (0, 1))


def test_the_setting_lets_a_session_ask_for_it(pipecat, base_engine):
    with pytest.raises(AuricleError, match="AURICLE_SMART_TURN"):
        Driver(base_engine, vad=SMART)
    engine = Settings(model=MODEL, device="cpu", workers=1, smart_turn=pipecat["folder"]).load_engine()
    driver = Driver(engine, vad=SMART, transcription={"partials": False}).speak("weather", 1)
    assert driver.heard == said("weather")
    assert driver.of(e.Final)[0].timing.vad_wait_ms < 500


def test_a_folder_gives_its_only_model_or_the_usual_one(tmp_path):
    with pytest.raises(AuricleError, match="has 0 "):
        fetch(str(tmp_path))
    (tmp_path / "mine.ONNX").touch()
    assert fetch(str(tmp_path)) == fetch(str(tmp_path / "mine.ONNX")) == tmp_path / "mine.ONNX"
    (tmp_path / "other.onnx").touch()
    with pytest.raises(AuricleError, match="has 2 "):
        fetch(str(tmp_path))
    (tmp_path / FILE_NAME).touch()
    assert fetch(str(tmp_path)) == tmp_path / FILE_NAME


@pytest.mark.parametrize("source", ["turn.onnx", "models/turn.onnx", "/nowhere", "./nowhere", "~/nowhere"])
def test_a_missing_path_is_not_taken_for_a_repository(source):
    with pytest.raises(AuricleError, match="does not exist"):
        fetch(source)


def test_a_repository_is_read_from_the_hubs_cache(tmp_path, monkeypatch):
    repository = tmp_path / "models--pipecat-ai--smart-turn-v3"
    cached = repository / "snapshots" / ("0" * 40) / FILE_NAME
    cached.parent.mkdir(parents=True)
    cached.touch()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert fetch(f"pipecat-ai/smart-turn-v3@{'0' * 40}") == cached


def test_a_file_that_is_not_smart_turn_is_refused(pipecat, tmp_path):
    truncated = tmp_path / "truncated.onnx"
    truncated.write_bytes(fetch(pipecat["folder"]).read_bytes()[:100_000])
    silero = Path(faster_whisper.__file__).parent / WEIGHTS["faster-whisper"][1]
    for file in (truncated, silero):
        with pytest.raises(AuricleError, match=f"{file.name} is not a Smart Turn v3 model"):
            SmartTurn(file)
