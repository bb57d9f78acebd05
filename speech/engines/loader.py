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
from .interface import Engine, EngineOptions, Request
from .whisper import models

DEFAULT_MODELS = {"cpu": "openai/whisper-small", "cuda": "openai/whisper-large-v3-turbo"}
BUILT_IN = {
    "onnx": f"{__package__}.whisper.onnx_engine.backend:OnnxEngine",
    "faster-whisper": f"{__package__}.whisper.ct2_engine.backend:FasterWhisperEngine",
}


@dataclass(frozen=True)
class Choice:
    """Settings with nothing left to decide."""

    engine: str
    model: str
    device: Literal["cpu", "cuda"]


def choose(
    engine: str = "auto", model: str | None = None, device: Literal["auto", "cpu", "cuda"] = "auto"
) -> Choice:
    """Resolves "auto", the default model and short model names."""
    if engine != "auto" and engine not in BUILT_IN and ":" not in engine:
        raise AuricleError(
            "unknown_engine",
            f"Unknown engine {engine!r}: use auto, onnx, faster-whisper or a path like package.module:Class.",
        )
    if engine == "onnx" and device == "cuda":
        raise AuricleError("device_unavailable", "The onnx engine runs on CPUs: use faster-whisper for CUDA.")
    if device == "auto":
        device = "cuda" if engine != "onnx" and _has_gpu() else "cpu"
    if ":" in engine:
        return Choice(engine, model or "default", device)
    model = models.full_name(model or DEFAULT_MODELS[device])
    if engine == "auto":
        with _explained(f"The model {model} could not be read"):
            engine = "faster-whisper" if device == "cuda" or models.is_ctranslate2(model) else "onnx"
    return Choice(engine, model, device)


def prepare(choice: Choice, cache_dir: Path) -> None:
    """Downloads and converts the model, so that loading it needs no network."""
    if choice.engine not in BUILT_IN:
        return
    if choice.device == "cuda" and not _has_gpu():
        raise AuricleError(
            "device_unavailable", "CUDA is unavailable: no NVIDIA driver (libcuda) or no GPU was found."
        )
    with _explained(f"The model {choice.model} could not be prepared"):
        (models.onnx_folder if choice.engine == "onnx" else models.ct2_folder)(choice.model, cache_dir)


def load_engine(
    *,
    engine: str = "auto",
    model: str | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    cache_dir: Path,
    workers: int = 1,
    threads: int = 1,
) -> Engine:
    """Returns only after a real inference, because CUDA's libraries are not opened before the first one."""
    choice = choose(engine, model, device)
    prepare(choice, cache_dir)
    if choice.engine not in BUILT_IN:
        search_working_directory()
    with _explained(f"The engine {choice.engine} could not be imported", "unknown_engine"):
        construct = pkgutil.resolve_name(BUILT_IN.get(choice.engine, choice.engine))
    with _explained(f"{choice.engine} could not run {choice.model} on {choice.device}", "engine_failed"):
        loaded: Engine = construct(EngineOptions(choice.model, cache_dir, choice.device, workers, threads))
        # Not silence, which an engine may answer without running its model.
        hiss = np.random.default_rng(0).normal(0, 0.05, loaded.capabilities.sample_rate_hz // 2)
        loaded.transcribe(Request(hiss.astype(np.float32), voice_probability=1.0))
    return loaded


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
