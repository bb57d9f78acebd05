"""Makes a folder that CTranslate2 loads, without the torch that its own converter needs."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec

from ....errors import AuricleError
from ..checkpoint import Checkpoint, find_tokenizer
from ..vocabulary import Vocabulary


def adopt(source: Path, folder: Path) -> None:
    """Takes a model that is converted already, and adds the tokenizer if it has none."""
    listings = sorted(source.glob("vocabulary.*"))
    if not listings:
        raise AuricleError(
            "invalid_model", f"{source} is not a CTranslate2 model: it has no vocabulary file."
        )
    listing = listings[0].read_bytes()
    size = len(json.loads(listing) if listings[0].suffix == ".json" else listing.splitlines())
    shutil.copyfile(find_tokenizer(source, size), folder / "tokenizer.json")
    for file in (source / "model.bin", source / "config.json", *listings):
        try:
            (folder / file.name).hardlink_to(file.resolve())
        except OSError:  # On another file system.
            shutil.copyfile(file, folder / file.name)


def convert(checkpoint: Checkpoint, folder: Path) -> None:
    """Stores float16, from which CTranslate2 makes the type that the device wants as it loads."""
    config = checkpoint.config
    spec: Any = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _fill_weights(spec, checkpoint)
    vocabulary = Vocabulary(checkpoint.tokenizer_file)
    name_of = vocabulary.tokenizer.id_to_token
    first_time = vocabulary.no_timestamps + 1
    times = [f"<|{0.02 * step:.2f}|>" for step in range(config["vocab_size"] - first_time)]
    spec.register_vocabulary([*map(name_of, range(first_time)), *times])
    spec.config.suppress_ids = []  # The engine names them in each request.
    spec.config.suppress_ids_begin = [*vocabulary.encode(" "), vocabulary.end]
    spec.config.lang_ids = list(vocabulary.languages.values())
    spec.config.alignment_heads = checkpoint.alignment_heads
    spec.validate()
    spec.optimize(quantization="float16")
    spec.save(str(folder))
    shutil.copyfile(checkpoint.tokenizer_file, folder / "tokenizer.json")


def _fill_weights(spec: Any, checkpoint: Checkpoint) -> None:
    def linear(target: Any, *names: str) -> None:
        target.weight, target.bias = (part.astype(np.float16) for part in checkpoint.linear(*names))

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = checkpoint.linear(name)

    def attention(target: Any, name: str, *groups: list[str]) -> None:
        norm(target.layer_norm, f"{name}_layer_norm")
        for joined, parts in zip(target.linear, groups, strict=True):
            linear(joined, *(f"{name}.{part}_proj" for part in parts))

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = checkpoint[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{side}.layers.{index}"
            attention(layer.self_attention, f"{name}.self_attn", ["q", "k", "v"], ["out"])
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", ["q"], ["k", "v"], ["out"])
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = checkpoint["decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = checkpoint.output_weight
