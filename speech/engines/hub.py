"""Downloads from the Hugging Face hub into its usual cache. `owner/name@revision` pins a revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from ..errors import AuricleError

_NEEDED = [
    *("config.json", "generation_config.json", "tokenizer.json"),
    *("model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors"),
    *("model.bin", "vocabulary.*"),
]


def download(model: str) -> Path:
    """The folder of the files that the engines need."""
    repository, _, revision = model.partition("@")
    with _explained(model):
        return Path(str(snapshot_download(repository, revision=revision or None, allow_patterns=_NEEDED)))


def file(model: str, name: str) -> Path:
    """One file, without a request if it is here already."""
    repository, _, revision = model.partition("@")
    cached = try_to_load_from_cache(repository, name, revision=revision or None)
    if isinstance(cached, str):
        return Path(cached)
    with _explained(model):
        return Path(hf_hub_download(repository, name, revision=revision or None))


@contextmanager
def _explained(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = (error.__cause__ or error) if isinstance(error, LocalEntryNotFoundError) else error
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
            raise AuricleError(
                "model_not_found",
                f"The model {model} is not a folder, and the hub does not have it or refuses it "
                f"(HTTP {cause.response.status_code}). Check the name; a private model needs HF_TOKEN.",
            ) from error
        raise AuricleError(
            "model_download_failed",
            f"The model {model} could not be downloaded: {cause}. Check the network, or give a folder.",
        ) from error
