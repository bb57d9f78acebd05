"""From a model's name to a folder that an engine can load.

The hub client and the converters are slow to import, so only a model that is not ready yet imports them.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import AuricleError
from ..cache import build_once

CONVERTER_VERSION = 8
"""Raise it when either converter's output changes."""

_DIGEST_FILE = "source.sha256"
_SHORT_NAME = re.compile(r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?")


def full_name(model: str) -> str:
    """An absolute folder, which means the same in every process, or a hub repository."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    size = "large-v3-turbo" if model == "turbo" else model
    if _SHORT_NAME.fullmatch(size):
        return f"openai/whisper-{size}"
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w.-]+)?", model):
        return model
    raise AuricleError(
        "model_not_found",
        f"The model {model!r} is not a folder, a hub repository (owner/name) or a Whisper size such as base.",
    )


def is_ctranslate2(model: str) -> bool:
    if Path(model).is_dir():
        return (Path(model) / "model.bin").is_file()
    if model.startswith("openai/"):
        return False
    from . import hub

    return "model_type" not in json.loads(hub.file(model, "config.json").read_bytes())


def onnx_folder(model: str, cache_dir: Path) -> Path:
    def build(target: Path) -> None:
        if is_ctranslate2(model):
            raise AuricleError(
                "invalid_model", f"{model} is a CTranslate2 model, which needs the faster-whisper engine."
            )
        from .checkpoint import Checkpoint
        from .onnx_engine.convert import convert

        source = _source(model)
        convert(Checkpoint(source), target)
        _store_digest(source.glob("model*.safetensors"), target)

    return build_once(_cached(model, "onnx", cache_dir), build)


def ct2_folder(model: str, cache_dir: Path) -> Path:
    def build(target: Path) -> None:
        from .checkpoint import Checkpoint
        from .ct2_engine.convert import adopt, convert

        source = _source(model)
        if is_ctranslate2(model):
            adopt(source, target)
            _store_digest([source / "model.bin"], target)
        else:
            convert(Checkpoint(source), target)
            _store_digest(source.glob("model*.safetensors"), target)

    return build_once(_cached(model, "ct2", cache_dir), build)


def source_digest(folder: Path) -> str:
    """The SHA-256 of the weights that `folder` was converted from: of their shards joined in order."""
    return (folder / _DIGEST_FILE).read_text()


def _store_digest(weights: Iterable[Path], folder: Path) -> None:
    digest = hashlib.sha256()
    for path in sorted(weights):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    (folder / _DIGEST_FILE).write_text(digest.hexdigest())


def _source(model: str) -> Path:
    from . import hub

    return Path(model) if Path(model).is_dir() else hub.download(model)


def _cached(model: str, kind: str, cache_dir: Path) -> Path:
    """A repository is known by its name and revision, and a folder by the state of its files."""
    source = Path(model)
    files = sorted(file for file in source.iterdir() if file.is_file()) if source.is_dir() else []
    identity = [model, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    return cache_dir / "models" / f"{source.name}-{digest}-{kind}-v{CONVERTER_VERSION}"
