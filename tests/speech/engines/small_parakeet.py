"""A Parakeet checkpoint in the publisher's layout, with random weights."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

WIDTH, HEADS, LAYERS, MEL_BINS, CHANNELS, STATE = 32, 2, 7, 16, 4, 16
PIECES = ["<unk>", "▁", *string.ascii_lowercase, ".", "?", "é"]


def write_checkpoint(folder, **changes):
    encoder = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": LAYERS}
    encoder |= {"num_mel_bins": MEL_BINS, "conv_kernel_size": 9, "subsampling_factor": 8}
    encoder |= {"hidden_act": "silu", "scale_input": False}
    config = {"model_type": "parakeet_tdt", "encoder_config": encoder, "hidden_act": "relu"}
    config |= {"blank_token_id": len(PIECES), "vocab_size": len(PIECES) + 1, "durations": [0, 1, 2]}
    config |= {"decoder_hidden_size": STATE, "num_decoder_layers": 2, "max_symbols_per_step": 3}
    (folder / "config.json").write_text(json.dumps(config | changes))

    tokenizer = Tokenizer(models.BPE({piece: n for n, piece in enumerate(PIECES)}, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.save(str(folder / "tokenizer.json"))

    random = np.random.default_rng(0)
    weights = {
        name: random.uniform(0.5, 1.5, shape)
        if len(shape) == 1 and "bias" not in name
        else random.normal(0, np.prod(shape[1:] or 100) ** -0.5, shape)
        for name, shape in _shapes()
    }
    save_file({name: each.astype(np.float32) for name, each in weights.items()}, folder / "model.safetensors")
    return folder


def _shapes():
    def biased(name, *shape):
        return [(f"{name}.weight", shape), (f"{name}.bias", shape[:1])]

    for number in (0, 2, 5):
        yield from biased(f"encoder.subsampling.layers.{number}", CHANNELS, 1, 3, 3)
    for number in (3, 6):
        yield from biased(f"encoder.subsampling.layers.{number}", CHANNELS, CHANNELS, 1, 1)
    yield from biased("encoder.subsampling.linear", WIDTH, CHANNELS * MEL_BINS // 8)
    for layer in (f"encoder.layers.{number}" for number in range(LAYERS)):
        for norm in ("feed_forward1", "self_att", "conv", "feed_forward2", "out"):
            yield from biased(f"{layer}.norm_{norm}", WIDTH)
        for half in (1, 2):
            yield f"{layer}.feed_forward{half}.linear1.weight", (2 * WIDTH, WIDTH)
            yield f"{layer}.feed_forward{half}.linear2.weight", (WIDTH, 2 * WIDTH)
        for part in ("q", "k", "v", "o", "relative_k"):
            yield f"{layer}.self_attn.{part}_proj.weight", (WIDTH, WIDTH)
        for part in "uv":
            yield f"{layer}.self_attn.bias_{part}", (HEADS, WIDTH // HEADS)
        yield f"{layer}.conv.pointwise_conv1.weight", (2 * WIDTH, WIDTH, 1)
        yield f"{layer}.conv.depthwise_conv.weight", (WIDTH, 1, 9)
        yield f"{layer}.conv.pointwise_conv2.weight", (WIDTH, WIDTH, 1)
        for part in ("weight", "bias", "running_mean", "running_var"):
            yield f"{layer}.conv.norm.{part}", (WIDTH,)
    yield from biased("encoder_projector", STATE, WIDTH)
    yield "decoder.embedding.weight", (len(PIECES) + 1, STATE)
    for name in ("ih_l0", "hh_l0", "ih_l1", "hh_l1"):
        yield f"decoder.lstm.weight_{name}", (4 * STATE, STATE)
        yield f"decoder.lstm.bias_{name}", (4 * STATE,)
    yield from biased("decoder.decoder_projector", STATE, STATE)
    yield from biased("joint.head", len(PIECES) + 1 + 3, STATE)
