"""From a model's name to a folder that an engine can load.

The hub client and the converters are slow to import, so only a model that is not ready yet imports them.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from ..errors import AuricleError
from ..terminal import progress_bar
from .cache import build_once

PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
CONVERTER_VERSION = 9
"""Raise it when a converter's output changes."""

Family = Literal["whisper", "parakeet", "ctranslate2"]
_FAMILIES: dict[str | None, Family] = {"whisper": "whisper", "parakeet_tdt": "parakeet"}
_DIGEST_FILE = "source.sha256"
_WHISPER_SIZE = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?")


def full_name(model: str) -> str:
    """An absolute folder, which means the same in every process, or a hub repository."""
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        return str(folder.resolve())
    size = "large-v3-turbo" if model == "turbo" else model
    if _WHISPER_SIZE.fullmatch(size):
        return f"openai/whisper-{size}"
    if model == "parakeet":
        return PARAKEET
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w.-]+)?", model):
        return model
    raise AuricleError(
        "model_not_found",
        f"The model {model!r} is not a folder, a hub repository (owner/name), parakeet, "
        "or a Whisper size such as base.",
    )


def public_name(model: str) -> str:
    """Clients are told it, so a folder goes without its path."""
    return Path(model).name if Path(model).is_absolute() else model


def family(model: str) -> Family:
    if Path(model).is_dir():
        if (Path(model) / "model.bin").is_file():
            return "ctranslate2"
        config = Path(model) / "config.json"
    elif model.startswith(("openai/whisper", PARAKEET)):
        return "parakeet" if model.startswith(PARAKEET) else "whisper"
    else:
        from . import hub

        config = hub.file(model, "config.json")
    kind = json.loads(config.read_bytes()).get("model_type") if config.is_file() else None
    if kind is None and not Path(model).is_dir():
        return "ctranslate2"
    if kind not in _FAMILIES:
        raise AuricleError(
            "invalid_model", f"{model} is not a Whisper model or a Parakeet TDT one: no config.json says so."
        )
    return _FAMILIES[kind]


def onnx_folder(model: str, cache_dir: Path) -> Path:
    def convert(source: Path, target: Path, show: Callable[[float], None]) -> None:
        if family(model) == "parakeet":
            from .parakeet import convert as parakeet

            parakeet.convert(source, target, show)
        else:
            from .whisper.checkpoint import Checkpoint
            from .whisper.onnx_engine import convert as whisper

            whisper.convert(Checkpoint(source), target, show)

    if family(model) == "ctranslate2":
        raise AuricleError(
            "invalid_model", f"{model} is a CTranslate2 model, which needs the faster-whisper engine."
        )
    return _converted(model, "onnx", cache_dir, convert)


def ct2_folder(model: str, cache_dir: Path) -> Path:
    def convert(source: Path, target: Path, _: Callable[[float], None]) -> None:
        from .whisper.checkpoint import Checkpoint
        from .whisper.ct2_engine import convert as ct2

        if family(model) == "ctranslate2":
            ct2.adopt(source, target)
        else:
            ct2.convert(Checkpoint(source), target)

    if family(model) == "parakeet":
        raise AuricleError("invalid_model", f"{model} is a Parakeet model, which needs the onnx engine.")
    return _converted(model, "ct2", cache_dir, convert)


def source_digest(folder: Path) -> str:
    """The SHA-256 of the weights that `folder` was converted from: of their shards joined in order."""
    return (folder / _DIGEST_FILE).read_text()


def _converted(
    model: str, kind: str, cache_dir: Path, convert: Callable[[Path, Path, Callable[[float], None]], None]
) -> Path:
    def build(target: Path) -> None:
        from . import hub

        source = Path(model) if Path(model).is_dir() else hub.download(model)
        with progress_bar(f"Converting {model}", 1) as show:
            convert(source, target, show)
            _store_digest(
                source.glob("model.bin" if family(model) == "ctranslate2" else "model*.safetensors"), target
            )

    return build_once(_cached(model, kind, cache_dir), build)


def _store_digest(weights: Iterable[Path], folder: Path) -> None:
    digest = hashlib.sha256()
    for path in sorted(weights):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    (folder / _DIGEST_FILE).write_text(digest.hexdigest())


def _cached(model: str, kind: str, cache_dir: Path) -> Path:
    """A repository is known by its name and revision, and a folder by the state of its files."""
    source = Path(model)
    files = sorted(file for file in source.iterdir() if file.is_file()) if source.is_dir() else []
    identity = [model, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    return cache_dir / "models" / f"{source.name}-{digest}-{kind}-v{CONVERTER_VERSION}"
