"""Pipecat's Smart Turn v3 model, which tells from the sound of a turn whether it has ended."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr

from ..audio.normalizer import level
from ..engines import Audio, Request, Transcript, hub
from ..engines.mel import mel_filters
from ..engines.model import POSITION_SAMPLES, RATE_HZ
from ..engines.onnx.runtime import open_graph
from ..engines.streams import Stream, StreamEngine, blocking
from ..engines.whisper.features import FFT_SAMPLES, LogMel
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
        self._log_mel = LogMel(mel_filters(MEL_BINS, FFT_SAMPLES))
        try:
            self._model = open_graph(file, threads)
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

    def __init__(self, engine: StreamEngine, model: SmartTurn) -> None:
        self._engine, self._model, self.workers = engine, model, engine.workers
        self.capabilities = replace(engine.capabilities, turn_model=True)

    def open(self) -> Stream:
        return _Judged(self._engine.open(), self._model, self.capabilities.sample_rate_hz)


class _Judged(Stream):
    def __init__(self, stream: Stream, model: SmartTurn, rate_hz: int) -> None:
        self._stream, self._model, self._rate_hz = stream, model, rate_hz

    async def read(self, request: Request) -> Transcript:
        return await self._judged(request, await self._stream.read(request))

    async def finish(self, request: Request) -> Transcript:
        return await self._judged(request, await self._stream.finish(request))

    def close(self) -> None:
        self._stream.close()

    async def _judged(self, request: Request, transcript: Transcript) -> Transcript:
        if not (request.judge_turn and transcript.text):
            return transcript
        probability = await blocking(lambda: self._model.probability(level(request.audio), self._rate_hz))
        return replace(transcript, completeness=combined(probability, transcript.completeness))


def combined(smart_turn: float, engine: float | None) -> float:
    """Multiplies their odds, as for independent evidence."""
    if engine is None:
        return smart_turn
    over, going_on = engine * smart_turn**WEIGHT, (1 - engine) * (1 - smart_turn) ** WEIGHT
    return over / max(over + going_on, 1e-12)
