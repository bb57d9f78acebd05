"""Noticing audio that is not what its contract says. Raw samples have no header, so they must be heard."""

from itertools import product

import numpy as np

from ..contract import SAMPLE_BYTES, Contract, Frame
from ..errors import AuricleError
from ..turns.silero import WINDOW_MS, Silero
from .codecs import decode_samples

CONTAINERS = {
    b"RIFF": "WAV",
    b"OggS": "Ogg",
    b"fLaC": "FLAC",
    b"\x1aE\xdf\xa3": "WebM",
    b"ID3\x03": "MP3",
    b"ID3\x04": "MP3",
}
MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
COMMON_RATES_HZ = (16_000, 48_000, 8_000, 24_000, 44_100, 32_000, 22_050, 96_000)
DURATION_TOLERANCE_MS = 1
EVIDENCE_BYTES = 192_000  # A second of 48 kHz stereo, the format most often sent by mistake.
MIN_EVIDENCE_MS = 1_000
MAX_INSPECTIONS = 8
MAX_WINDOWS = 96
AUDIBLE_PEAK = 0.01
SPEECH_SHARE = 0.4


def check_duration(frame: Frame, decoded_ms: float, contract: Contract) -> None:
    """A frame's size and its duration must tell the same story."""
    if abs(decoded_ms - frame.duration_ms) <= DURATION_TOLERANCE_MS:
        return
    cause = f"it claims {frame.duration_ms:g} ms but holds {decoded_ms:g} ms of {contract.describe()}"
    if contract.codec != "opus":
        codecs = dict.fromkeys((contract.codec, "pcm_s16le", "pcm_f32le", "mulaw"))
        guesses = (
            Contract(codec=codec, sample_rate_hz=rate, channels=channels)
            for rate, codec, channels in product(COMMON_RATES_HZ, codecs, (1, 2))
        )
        fits = [g for g in guesses if abs(g.duration_ms(len(frame.payload)) - frame.duration_ms) < 0.05]
        if fits:
            cause += f"; its size fits {', or '.join(guess.describe() for guess in fits[:3])}"
    raise AuricleError("format_mismatch", cause)


def container_of(content: bytes) -> str | None:
    """The format of a whole file that is not bare samples."""
    if content[4:8] == b"ftyp":
        return "MP4"
    return CONTAINERS.get(content[:4]) or ("MP3" if _has_mp3_frames(content) else None)


def _has_mp3_frames(content: bytes) -> bool:
    """An MP3 needs no tag. The sample -1025 looks like a frame's start, so three frames must follow on."""
    start = 0
    for _ in range(3):
        header = int.from_bytes(content[start : start + 4])
        version, bitrate, rate = header >> 19 & 3, header >> 12 & 15, header >> 10 & 3
        if header & 0xFFE60000 != 0xFFE20000 or version == 1 or bitrate in (0, 15) or rate == 3:
            return False
        rate_hz = (44_100, 48_000, 32_000)[rate] // (4, 0, 2, 1)[version]
        kbps, samples = (MPEG1_KBPS, 1152) if version == 3 else (MPEG2_KBPS, 576)
        start += samples * 125 * kbps[bitrate - 1] // rate_hz + (header >> 9 & 1)
    return True


class FormatWatch:
    """Listens to the start of a stream until it has heard speech, in the declared format or in another."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._first = True
        self._evidence = bytearray()
        self._inspections_left = 0 if contract.codec == "opus" else MAX_INSPECTIONS

    def push(self, payload: bytes) -> AuricleError | None:
        """Raises where the mismatch is certain, and returns an error where it is likely."""
        if self._first and (container := CONTAINERS.get(payload[:4])):
            raise AuricleError("format_mismatch", self._header_found(container, payload))
        self._first = False
        if self._inspections_left and _is_audible(payload, self._contract):
            self._evidence += payload
        return self.finish() if len(self._evidence) >= EVIDENCE_BYTES else None

    def finish(self) -> AuricleError | None:
        if not self._evidence or self._contract.duration_ms(len(self._evidence)) < MIN_EVIDENCE_MS:
            return None
        evidence, self._evidence = bytes(self._evidence), bytearray()
        self._inspections_left -= 1
        actual = _format_of_speech(evidence, self._contract)
        if actual:
            self._inspections_left = 0
        if actual in (None, self._contract):
            return None
        return AuricleError(
            "format_mismatch",
            f"The audio is declared as {self._contract.describe()}, but does not sound like it. "
            f"It is more likely {actual.describe()}.",
        )

    def _header_found(self, container: str, payload: bytes) -> str:
        message = (
            f"The audio starts with a {container} header, where bare {self._contract.codec} is declared."
        )
        if payload[8:16] == b"WAVEfmt " and len(payload) >= 28:
            channels, rate = (
                int.from_bytes(payload[22:24], "little"),
                int.from_bytes(payload[24:28], "little"),
            )
            message += f" The header says {rate} Hz and {channels} channel(s)."
        return f"{message} Send only the samples, and declare their format."


def _is_audible(payload: bytes, contract: Contract) -> bool:
    try:
        return bool(np.abs(decode_samples(payload, contract)).max() > AUDIBLE_PEAK)
    except AuricleError:
        return len(payload) % contract.block_bytes == 0  # Impossible samples are evidence too.


def _format_of_speech(evidence: bytes, declared: Contract) -> Contract | None:
    """The format in which the bytes are speech. The declared one has the benefit of the doubt."""
    codecs = [declared.model_copy(update={"codec": codec}) for codec in SAMPLE_BYTES]
    roughness = {guess: _roughness(evidence, guess) for guess in codecs}
    smoothest = min(roughness, key=roughness.__getitem__)
    layout = smoothest if roughness[smoothest] < roughness[declared] * 0.6 else declared
    if layout.channels == 1 and _is_interleaved(evidence, layout):
        layout = layout.model_copy(update={"channels": 2})
    as_declared = _speech_share(evidence, declared)
    if as_declared >= SPEECH_SHARE and layout == declared:
        return declared
    rates = dict.fromkeys((declared.sample_rate_hz, *COMMON_RATES_HZ[:3]))
    guesses = [layout.model_copy(update={"sample_rate_hz": rate}) for rate in rates]
    shares = [_speech_share(evidence, guess) for guess in guesses]
    best = next(guess for guess, share in zip(guesses, shares, strict=True) if share >= 0.75 * max(shares))
    if layout.codec != declared.codec:
        return best if max(shares) >= SPEECH_SHARE / 2 else None
    # A bark or a cry played slowly can pass for speech, so that direction takes more.
    needed = SPEECH_SHARE * (1.5 if best.sample_rate_hz < declared.sample_rate_hz else 1)
    return best if max(shares) >= max(needed, as_declared * (2 if layout == declared else 1)) else None


def _samples(evidence: bytes, contract: Contract) -> np.ndarray:
    """Empty if the bytes cannot be in this format."""
    try:
        return decode_samples(evidence[: len(evidence) - len(evidence) % 8], contract)
    except AuricleError:
        return np.zeros((0, contract.channels), np.float32)


def _roughness(evidence: bytes, contract: Contract) -> float:
    """Sound changes little from one sample to the next. Misread bytes jump about, and score near 2."""
    samples = _samples(evidence, contract)
    if len(samples) < 2 or (variance := samples.var()) == 0:
        return float("inf")
    return float(np.square(np.diff(samples, axis=0)).mean() / variance)


def _is_interleaved(evidence: bytes, contract: Contract) -> bool:
    """Two channels read as one: samples come in equal pairs, or each resembles the next but one."""
    samples = _samples(evidence, contract).ravel()
    steps = np.abs(np.diff(samples))
    return (
        steps[::2].sum() < steps[1::2].sum() / 2 or np.abs(samples[2:] - samples[:-2]).sum() < steps.sum() / 2
    )


def _speech_share(evidence: bytes, contract: Contract) -> float:
    samples = _samples(evidence, contract)
    size = contract.sample_rate_hz * WINDOW_MS // 1000
    count = min(len(samples) // size, MAX_WINDOWS)
    if count < 8:
        return 0
    loudest = samples[:, samples.std(axis=0).argmax()]
    return float(np.mean(Silero().score(loudest[: count * size].reshape(count, size))))
