"""A Whisper checkpoint in the Transformers layout, read without torch."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  # Teaches numpy bfloat16.
import numpy as np
from safetensors import safe_open

from ...errors import AuricleError
from . import hub

_STOCK_TOKENIZERS = {
    51864: "openai/whisper-tiny.en",
    51865: "openai/whisper-tiny",
    51866: "openai/whisper-large-v3",
}


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.config = _read(folder / "config.json")
        if self.config.get("model_type") != "whisper":
            raise AuricleError("invalid_model", f"{folder} is not a Whisper model: no config.json says so.")
        shards = [safe_open(path, "np") for path in sorted(folder.glob("model*.safetensors"))]
        if not shards:
            raise AuricleError("invalid_model", f"{folder} has no model.safetensors; pickles are not read.")
        self._places = {key.removeprefix("model."): (shard, key) for shard in shards for key in shard.keys()}  # noqa: SIM118
        self._generation = _read(folder / "generation_config.json")
        self.tokenizer_file = find_tokenizer(folder, self.config["vocab_size"])

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> np.ndarray:
        shard, key = self._places[name]
        return shard.get_tensor(key).astype(np.float32, copy=False)

    def linear(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of layers that share an input, as one layer."""
        weights = [self[f"{name}.weight"] for name in names]
        biases = [
            self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros(len(weight), np.float32)
            for name, weight in zip(names, weights, strict=True)
        ]
        return np.concatenate(weights), np.concatenate(biases)

    @property
    def output_weight(self) -> np.ndarray:
        return self["proj_out.weight" if "proj_out.weight" in self else "decoder.embed_tokens.weight"]

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose attention follows the speech: the upper half's, if none are named."""
        layers, heads = self.config["decoder_layers"], self.config["decoder_attention_heads"]
        named = [(layer, head) for layer, head in self._generation.get("alignment_heads") or []]
        if named and all(layer < layers for layer, _ in named):  # A distilled model may name its teacher's.
            return named
        return [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]


def find_tokenizer(folder: Path, vocabulary_size: int) -> Path:
    """Fine-tunes often leave out the tokenizer, which is then the stock one of their size."""
    if (folder / "tokenizer.json").is_file():
        return folder / "tokenizer.json"
    if vocabulary_size not in _STOCK_TOKENIZERS:
        raise AuricleError("invalid_model", f"{folder} has its own vocabulary but no tokenizer.json.")
    return hub.file(_STOCK_TOKENIZERS[vocabulary_size], "tokenizer.json")


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}
