"""Reading a recording, finding its speech by level, and placing it in a room and in noise."""

from pathlib import Path

import numpy as np
import soxr

from ..audio.codecs import decode_samples
from ..audio.normalizer import Normalizer
from ..contract import NARROWBAND_HZ
from ..engines import Audio
from ..errors import AuricleError
from ..files.reader import open_audio

WIDEBAND_HZ = 16_000
LONGEST_S = 3_600
TELEPHONE_BAND_HZ = (300, 3_400)
BLOCK_SAMPLES = 2**17


def read_audio(path: Path, first_s: float | None = None, channel: int | None = None) -> tuple[Audio, int]:
    """One channel or the mix, and its rate, which is 8 kHz if the file's is and otherwise 16 kHz."""
    with open_audio(path) as file:
        contract = file.contract
        if (channel or 0) >= contract.channels:
            raise AuricleError("bad_manifest", f"It is mono, but has a label on channel {channel}.")
        rate_hz = NARROWBAND_HZ if contract.sample_rate_hz == NARROWBAND_HZ else WIDEBAND_HZ
        normalizer = Normalizer(contract.sample_rate_hz, rate_hz, channel)
        parts, end_ms = [], 0.0
        for start_ms, chunk in file.chunks():
            if first_s is not None and start_ms >= 1000 * first_s:
                break
            if start_ms > 1000 * LONGEST_S:
                raise AuricleError("not_audio", "It lasts over an hour. Cut it into shorter recordings.")
            parts.append(np.zeros(round((start_ms - end_ms) * rate_hz / 1000), np.float32))
            parts.append(normalizer.push(decode_samples(chunk, contract)))
            end_ms = start_ms + contract.duration_ms(len(chunk))
        if file.damage or not parts:  # Its labels would no longer fit.
            raise AuricleError("not_audio", " ".join(file.damage) or "The file holds no audio.")
    return np.concatenate([*parts, normalizer.flush()]), rate_hz


def resampled(audio: Audio, from_hz: int, to_hz: int) -> Audio:
    return audio if from_hz == to_hz else soxr.resample(audio, from_hz, to_hz)


def speech_span(audio: Audio, rate_hz: int = WIDEBAND_HZ) -> tuple[int, int]:
    """The first and last sample within 25 dB of the loudest 10 ms, and clear of the clip's own noise."""
    step = rate_hz // 100
    levels = audio[: len(audio) // step * step].reshape(-1, step).std(axis=1)
    if len(levels) < 3:
        return 0, len(audio)
    threshold = min(max(levels.max() / 18, 4 * np.percentile(levels, 5)), levels.max() / 4)
    loud = np.flatnonzero(np.convolve(levels > threshold, np.ones(3), "same") >= 3)  # A click is shorter.
    return (int(loud[0] - 1) * step, int(loud[-1] + 2) * step) if len(loud) else (0, len(audio))


def in_room(audio: Audio, response: Audio) -> Audio:
    """The direct sound keeps its time, so labels still hold."""
    response = response[np.abs(response).argmax() :]
    return _convolved(audio, response / max(float(np.linalg.norm(response)), 1e-9))


def in_telephone_band(audio: Audio) -> Audio:
    """For audio at 8 kHz."""
    taps = np.arange(-64, 65)
    low, high = (2 * hz / NARROWBAND_HZ * np.sinc(2 * hz / NARROWBAND_HZ * taps) for hz in TELEPHONE_BAND_HZ)
    return _convolved(np.pad(audio, (0, 64)), (high - low) * np.hamming(len(taps)))[64:]


def at_level(audio: Audio, rms: float, below_db: float) -> Audio:
    return audio * np.float32(rms / 10 ** (below_db / 20) / max(float(audio.std()), 1e-9))


def _convolved(audio: Audio, response: np.ndarray) -> Audio:
    """Block by block, so that an hour needs no hour-long transform."""
    size = 1 << (min(len(audio), BLOCK_SAMPLES) + len(response)).bit_length()
    spectrum, result = np.fft.rfft(response, size), np.zeros_like(audio)
    for start in range(0, len(audio), BLOCK_SAMPLES):
        block = np.fft.irfft(np.fft.rfft(audio[start : start + BLOCK_SAMPLES], size) * spectrum, size)
        result[start : start + size] += block[: len(audio) - start]
    return result
