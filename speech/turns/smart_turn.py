"""Pipecat's Smart Turn v3 model, which tells from the sound of a turn whether it has ended."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import soxr

from ..engines import Audio, Engine, Request, Transcript
from ..engines.whisper import hub
from ..engines.whisper.features import FFT_SAMPLES, POSITION_SAMPLES, RATE_HZ, LogMel, mel_filters
from ..errors import AuricleError

FILE_NAME = "smart-turn-v3.2-cpu.onnx"
HEARD_S = 8
MEL_BINS = 80
WEIGHT = 0.25
"""Of its log odds beside the engine's. By a logistic fit, it is four times surer than it should be."""


def fetch(source: str) -> Path:
    """The model's file, from its path, its folder or a hub repository. Later calls need no network."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        return _model_in(path)
    if source.count("/") != 1 or source.startswith(("/", ".", "~")) or path.suffix.lower() == ".onnx":
        raise AuricleError("model_not_found", f"The Smart Turn model {source} does not exist.")
    return hub.file(source, FILE_NAME)


def _model_in(folder: Path) -> Path:
    models = {path.name: path for path in folder.iterdir() if path.suffix.lower() == ".onnx"}
    if FILE_NAME not in models and len(models) != 1:
        raise AuricleError(
            "model_not_found",
            f"{folder} has {len(models)} .onnx files and no {FILE_NAME}: name the Smart Turn file itself.",
        )
    return models.get(FILE_NAME) or models.popitem()[1]


class SmartTurn:
    def __init__(self, file: Path, threads: int = 1) -> None:
        """Runs the model once, so that a file that is not Smart Turn is refused before any call."""
        self._log_mel = LogMel(mel_filters(MEL_BINS))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._model = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
            if not 0 <= (answer := self.probability(np.zeros(0, np.float32))) <= 1:
                raise ValueError(f"it answers {answer}, which is no probability")
        except Exception as error:
            raise AuricleError("invalid_model", f"{file} is not a Smart Turn v3 model: {error}") from error

    def probability(self, audio: Audio, rate_hz: int = RATE_HZ) -> float:
        """That the turn is over."""
        heard, size = soxr.resample(audio[-HEARD_S * rate_hz :], rate_hz, RATE_HZ), HEARD_S * RATE_HZ
        heard = np.pad(heard, (size - len(heard), 0))
        heard = (heard - heard.mean()) / np.sqrt(heard.var() + 1e-7)
        mirrored = np.pad(heard, (0, FFT_SAMPLES // 2), "reflect")  # Its last frames were trained on this.
        features = self._log_mel(mirrored, size // POSITION_SAMPLES)
        return np.asarray(self._model.run(None, {"input_features": features})[0]).item()


class WithSmartTurn:
    """Any engine, with Smart Turn's judgement in the transcripts that ask for one."""

    def __init__(self, engine: Engine, model: SmartTurn) -> None:
        self._engine, self._model = engine, model
        self.capabilities = replace(engine.capabilities, turn_model=True)

    def transcribe(self, request: Request) -> Transcript:
        transcript = self._engine.transcribe(request)
        if not (request.judge_turn and transcript.text):
            return transcript
        probability = self._model.probability(request.audio, self.capabilities.sample_rate_hz)
        return replace(transcript, completeness=combined(probability, transcript.completeness))


def combined(smart_turn: float, engine: float | None) -> float:
    """Multiplies their odds, as for independent evidence."""
    if engine is None:
        return smart_turn
    over, going_on = engine * smart_turn**WEIGHT, (1 - engine) * (1 - smart_turn) ** WEIGHT
    return over / max(over + going_on, 1e-12)
