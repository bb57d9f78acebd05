# /// script
# dependencies = ["av", "huggingface-hub", "numpy", "piper-tts", "soxr"]
# ///
"""Synthesizes the clips that manifest.jsonl lists: `uv run tests/data/make.py [ID ...]`.

The voice is Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings.
"""

import json
import sys
from pathlib import Path

import av
import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

HERE = Path(__file__).parent
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16_000

model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
voice = PiperVoice.load(model, config)
for line in (HERE / "manifest.jsonl").read_text().splitlines():
    clip = json.loads(line)
    if sys.argv[1:] and clip["id"] not in sys.argv[1:]:
        continue
    audio = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(clip["text"])])
    audio = soxr.resample(audio, voice.config.sample_rate, RATE)
    first, last = np.flatnonzero(np.abs(audio) > 0.01)[[0, -1]]  # Tests rely on speech filling the clip.
    frame = av.AudioFrame.from_ndarray((audio[None, first:last] * 20_000).astype(np.int16), "s16", "mono")
    frame.sample_rate = RATE
    with av.open(HERE / clip["audio"], "w") as container:
        stream = container.add_stream("flac", RATE, layout="mono")
        container.mux(stream.encode(frame) + stream.encode(None))
