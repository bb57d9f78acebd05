"""Audio in wire and file formats, encoded by FFmpeg rather than by the code under test."""

import io

import av
import numpy as np

RAW_FORMATS = {
    "pcm_s16le": "s16le",
    "pcm_s16be": "s16be",
    "pcm_f32le": "f32le",
    "mulaw": "mulaw",
    "alaw": "alaw",
}


def encode_file(audio, rate, container, codec, **options):
    """`audio` is mono, or has one column a channel."""
    output = io.BytesIO()
    with av.open(output, "w", container, options=options) as file:
        frame = _frame(audio, rate)
        stream = file.add_stream(codec, rate, layout=frame.layout.name)
        file.mux(stream.encode(frame) + stream.encode(None))
    return output.getvalue()


def encode_raw(audio, codec="pcm_s16le"):
    return encode_file(audio, 16_000, RAW_FORMATS[codec], f"pcm_{RAW_FORMATS[codec]}")


def opus_packets(audio, rate):
    """20 ms each."""
    frame = _frame(audio, rate)
    encoder = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format = rate, frame.layout.name, "flt"
    return [bytes(packet) for packet in encoder.encode(frame) + encoder.encode(None)]


def _frame(audio, rate):
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[audio.size // len(audio)]
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(audio, np.float32).reshape(1, -1), "flt", layout)
    frame.sample_rate, frame.pts = rate, 0
    return frame
