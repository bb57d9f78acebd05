"""The sizes that converting a checkpoint and running it must agree on."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...errors import AuricleError

FFT_SAMPLES = 512
SUBSAMPLING = 8
FRAME_MS = 80
FRAME_SAMPLES = 1_280
MAX_AUDIO_MS = 30_000
MAX_FRAMES = 400
"""The furthest that a frame can attend."""
LAYERS_PER_STAGE = 6
"""The encoder runs in stages, so that a final waits for only a part of another job's encoding."""

_FILE = "layout.json"


@dataclass(frozen=True)
class Layout:
    layers: int
    width: int
    heads: int
    conv_reach: int
    """How many frames a layer's convolution sees on each side."""
    state_size: int
    """Of the predictor: the hidden and the cell values of all its layers."""
    blank: int
    """The last token."""
    max_symbols: int
    """For one frame."""

    @classmethod
    def of(cls, config: dict[str, Any]) -> Layout:
        encoder, durations = config["encoder_config"], config["durations"]
        supported = {
            "subsampling by 8": encoder["subsampling_factor"] == SUBSAMPLING,
            "durations that count up from 0": durations == list(range(len(durations))),
            "the blank as its last token": config["blank_token_id"] == config["vocab_size"] - 1,
            "SiLU and ReLU activations": (encoder["hidden_act"], config["hidden_act"]) == ("silu", "relu"),
        }
        if lacking := [what for what, holds in supported.items() if not holds]:
            raise AuricleError("invalid_model", f"A Parakeet model needs {' and '.join(lacking)}.")
        return cls(
            encoder["num_hidden_layers"],
            encoder["hidden_size"],
            encoder["num_attention_heads"],
            encoder["conv_kernel_size"] // 2,
            2 * config["num_decoder_layers"] * config["decoder_hidden_size"],
            config["blank_token_id"],
            config["max_symbols_per_step"],
        )

    @classmethod
    def load(cls, folder: Path) -> Layout:
        return cls(**json.loads((folder / _FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self)))

    @property
    def stages(self) -> list[range]:
        return [
            range(self.layers)[at : at + LAYERS_PER_STAGE] for at in range(0, self.layers, LAYERS_PER_STAGE)
        ]
