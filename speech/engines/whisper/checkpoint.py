"""A Whisper checkpoint in the Transformers layout, read without torch."""

from pathlib import Path

import numpy as np

from ...errors import AuricleError
from .. import hub
from ..weights import Weights, read_json

_STOCK_TOKENIZERS = {
    51864: "openai/whisper-tiny.en",
    51865: "openai/whisper-tiny",
    51866: "openai/whisper-large-v3",
}


class Checkpoint(Weights):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._generation = read_json(folder / "generation_config.json")
        self.tokenizer_file = find_tokenizer(folder, self.config["vocab_size"])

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
