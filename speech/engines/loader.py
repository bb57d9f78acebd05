"""From a user's settings to an engine that is known to work."""

import ctypes
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..errors import AuricleError
from ..plugins import search_working_directory
from ..scheduling.workers import Workers
from . import models
from .interface import EngineOptions, Request
from .model import Model
from .streams import StreamEngine

BUILT_IN = ("onnx", "faster-whisper")
_DOWNLOAD_ERRORS = ("model_not_found", "model_download_failed")


@dataclass(frozen=True)
class Choice:
    """Settings with nothing left to decide."""

    engine: str
    model: str
    device: Literal["cpu", "cuda"]


def choose(
    engine: str = "auto", model: str | None = None, device: Literal["auto", "cpu", "cuda"] = "auto"
) -> tuple[Choice, ...]:
    """Resolves "auto", the default models and short names. Of two models, the first is for English."""
    if engine != "auto" and engine not in BUILT_IN and ":" not in engine:
        raise AuricleError(
            "unknown_engine",
            f"Unknown engine {engine!r}: use auto, onnx, faster-whisper or a path like package.module:Class.",
        )
    if engine == "onnx" and device == "cuda":
        raise AuricleError("device_unavailable", "The onnx engine runs on CPUs: use faster-whisper for CUDA.")
    found = device if device != "auto" else "cuda" if engine != "onnx" and _has_gpu() else "cpu"
    if ":" in engine:
        return (Choice(engine, model or "default", found),)
    model = model or (
        "turbo" if found == "cuda" else "small" if engine == "faster-whisper" else "parakeet+small"
    )
    names = [
        models.full_name(name)
        for name in ([model] if Path(model).expanduser().is_dir() else model.split("+"))
    ]
    if len(names) > 2:
        raise AuricleError("model_not_found", f"{model} names {len(names)} models. Two can work together.")
    with _explained(f"The model {model} could not be read"):
        families = [models.family(name) for name in names]
    if "parakeet" in families and device == "cuda":
        raise AuricleError(
            "device_unavailable", "Parakeet runs on CPUs: leave the device out, or name Whisper."
        )
    found = "cpu" if "parakeet" in families else found
    usual = (
        "faster-whisper" if found == "cuda" or family == "ctranslate2" else "onnx" for family in families
    )
    return tuple(
        Choice(own if engine == "auto" else engine, name, found)
        for name, own in zip(names, usual, strict=True)
    )


def prepare(choices: tuple[Choice, ...], cache_dir: Path) -> None:
    """Downloads and converts the models, so that loading them needs no network."""
    for choice in choices:
        try:
            if choice.engine in BUILT_IN:
                _folder(choice, cache_dir)
        except AuricleError as error:
            if len(choices) == 1 or error.code not in _DOWNLOAD_ERRORS:
                raise
            other = next(each.model for each in choices if each is not choice)
            raise AuricleError(error.code, f"{error} To go on without it, use --model {other}.") from error


def load_engine(
    *,
    engine: str = "auto",
    model: str | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    cache_dir: Path,
    workers: int = 1,
    threads: int = 1,
    smart_turn: str | None = None,
) -> Workers:
    # Here, so that reading the settings loads no inference library.
    from ..recognition.calibration import Calibrated
    from ..recognition.coverage import Covered
    from ..recognition.routing import Routed

    prepare(choices := choose(engine, model, device), cache_dir)
    engines = [
        _working(choice, EngineOptions(choice.model, cache_dir, choice.device, workers, threads))
        for choice in choices
    ]
    loaded = Routed(*engines) if len(engines) > 1 else engines[0]
    if choices[0].engine in BUILT_IN:
        loaded = Covered(Calibrated(loaded))
    if smart_turn:
        from ..turns.smart_turn import SmartTurn, WithSmartTurn, fetch

        loaded = WithSmartTurn(loaded, SmartTurn(fetch(smart_turn), threads))
    return Workers(loaded)


def _working(choice: Choice, options: EngineOptions) -> StreamEngine:
    """Returns only after a real inference, because CUDA's libraries are not opened before the first one."""
    from ..recognition.adapter import Adapted
    from ..recognition.recognizer import Recognizer

    construct = None
    if choice.engine not in BUILT_IN:
        search_working_directory()
        with _explained(f"The engine {choice.engine} could not be imported", "unknown_engine"):
            construct = pkgutil.resolve_name(choice.engine)
    with _explained(f"{choice.engine} could not run {choice.model} on {choice.device}", "engine_failed"):
        loaded = (
            Adapted(construct(options), options.workers) if construct else Recognizer(_model(choice, options))
        )
        # Not silence, which an engine may answer without running its model.
        hiss = np.random.default_rng(0).normal(0, 0.05, loaded.capabilities.sample_rate_hz // 2)
        Workers(loaded).transcribe(Request(hiss.astype(np.float32), voice_probability=1.0))
    return loaded


def _model(choice: Choice, options: EngineOptions) -> Model:
    folder = _folder(choice, options.cache_dir)
    identity = models.public_name(choice.model), models.source_digest(folder)
    if models.family(choice.model) == "parakeet":
        from .parakeet.model import Parakeet

        return Parakeet(folder, options, *identity)
    from .whisper.model import Whisper

    if choice.engine == "onnx":
        from .whisper.onnx_engine.backend import OnnxBackend

        return Whisper(OnnxBackend(folder, options), *identity)
    from .whisper.ct2_engine.backend import Ct2Backend

    return Whisper(Ct2Backend(folder, options), *identity)


def _folder(choice: Choice, cache_dir: Path) -> Path:
    if choice.device == "cuda" and not _has_gpu():
        raise AuricleError(
            "device_unavailable", "CUDA is unavailable: no NVIDIA driver (libcuda) or no GPU was found."
        )
    with _explained(f"The model {choice.model} could not be prepared"):
        return (models.onnx_folder if choice.engine == "onnx" else models.ct2_folder)(choice.model, cache_dir)


def _has_gpu() -> bool:
    try:  # Looking for the driver first spares a CPU machine the import below.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import ctranslate2

    return ctranslate2.get_cuda_device_count() > 0


@contextmanager
def _explained(failure: str, code: str = "invalid_model") -> Iterator[None]:
    try:
        yield
    except AuricleError:
        raise
    except Exception as error:
        raise AuricleError(code, f"{failure}: {type(error).__name__}: {error}") from error
