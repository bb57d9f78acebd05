"""Payloads to samples."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..contract import Codec, Contract
from ..engines import Audio
from ..errors import AuricleError

OPUS_RATE_HZ = 48_000  # An Opus packet decodes to this rate, whatever it was encoded from.
MAX_FLOAT_SAMPLE = 16  # Processing can overshoot 1 a little. Integers sent as floats go far beyond.


def decoded_rate(contract: Contract) -> int:
    return OPUS_RATE_HZ if contract.codec == "opus" else contract.sample_rate_hz


def make_decoder(contract: Contract) -> Callable[[bytes], Audio]:
    """A function from each payload of a stream to its samples, with one column a channel."""
    if contract.codec == "opus":
        return _OpusDecoder(contract.channels)
    return lambda payload: decode_samples(payload, contract)


def decode_samples(payload: bytes, contract: Contract) -> Audio:
    if not payload or len(payload) % contract.block_bytes:
        raise AuricleError(
            "torn_frame", f"its {len(payload)} bytes are not whole samples of {contract.describe()}"
        )
    match contract.codec:
        case "pcm_f32le":
            samples = np.frombuffer(payload, "<f4")
            if not (peak := np.abs(samples).max()) <= MAX_FLOAT_SAMPLE:
                raise AuricleError(
                    "bad_samples",
                    f"it has a sample of {'NaN' if np.isnan(peak) else f'{peak:g}'}, where pcm_f32le "
                    "lies between -1 and 1 (is the audio really pcm_s16le?)",
                )
        case "pcm_s16le" | "pcm_s16be":
            integers = np.frombuffer(payload, "<i2" if contract.codec == "pcm_s16le" else ">i2")
            samples = np.multiply(integers, 1 / 32768, dtype=np.float32)
        case companded:
            samples = _g711_table(companded)[np.frombuffer(payload, np.uint8)]
    return samples.reshape(-1, contract.channels)


def encode_mulaw(pcm: bytes) -> bytes:
    """For each s16le sample, the byte with the nearest value."""
    values = _g711_table("mulaw") * 32768
    order = np.argsort(values)
    boundaries = (values[order][1:] + values[order][:-1]) / 2
    return order[np.searchsorted(boundaries, np.frombuffer(pcm, "<i2"))].astype(np.uint8).tobytes()


@cache
def _g711_table(codec: Codec) -> Audio:
    """The value of each byte, by ITU-T G.711. A table spares a phone call the 40 MB of loading FFmpeg."""
    byte = np.arange(256) ^ (0xFF if codec == "mulaw" else 0x55)
    top_bit, exponent, step = byte >> 7, byte >> 4 & 7, byte & 15
    if codec == "mulaw":
        values = (((step * 8 + 132) << exponent) - 132) * (1 - 2 * top_bit)
    else:
        values = np.where(exponent, (step * 8 + 132) << exponent, step * 16 + 8) * (2 * top_bit - 1)
    return (values / 32768).astype(np.float32)


class _OpusDecoder:
    def __init__(self, channels: int) -> None:
        import av.error  # Only sessions that use Opus pay for FFmpeg.

        self._av = av
        self._context = av.AudioCodecContext.create("opus", "r")
        self._context.layout = "mono" if channels == 1 else "stereo"

    def __call__(self, packet: bytes) -> Audio:
        try:
            # An empty packet would put the decoder at the end of its stream for good.
            frames = self._context.decode(self._av.Packet(packet)) if packet else []
        except self._av.error.FFmpegError:
            frames = []
        if not frames:
            raise AuricleError("torn_frame", "it is not one Opus packet")
        return np.hstack([frame.to_ndarray() for frame in frames]).T.astype(np.float32)
