"""What a client declares about its audio, and the frames that carry it."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field

from .errors import AuricleError
from .models import Model

Codec = Literal["pcm_s16le", "pcm_s16be", "pcm_f32le", "mulaw", "alaw", "opus"]
SAMPLE_BYTES: dict[Codec, int] = {"pcm_s16le": 2, "pcm_s16be": 2, "pcm_f32le": 4, "mulaw": 1, "alaw": 1}
NARROWBAND_HZ = 8_000
MAX_FRAME_MS = 1000
MAX_CAPTURE_MS = 2**45  # Unix time in milliseconds fits; in microseconds it does not.


class AudioFormat(Model):
    codec: Codec
    sample_rate_hz: int = Field(ge=8_000, le=96_000)
    channels: Literal[1, 2] = 1


class Contract(AudioFormat):
    audio_contract_version: Literal["audio-v1"] = "audio-v1"
    frame_duration_ms: float = Field(default=20, ge=1, le=MAX_FRAME_MS)
    sequence_origin: int = Field(default=0, ge=0, lt=2**32)
    clock: Literal["monotonic", "unix"] = "monotonic"
    vad_profile: str | None = Field(default=None, max_length=100)
    transcription_profile: str | None = Field(default=None, max_length=100)

    @property
    def audio(self) -> AudioFormat:
        return AudioFormat(codec=self.codec, sample_rate_hz=self.sample_rate_hz, channels=self.channels)

    def with_audio(self, audio: AudioFormat) -> Self:
        return self.model_copy(update=audio.model_dump())

    @property
    def block_bytes(self) -> int:
        """The size of one sample of all channels. Opus has none."""
        return SAMPLE_BYTES[self.codec] * self.channels

    def duration_ms(self, size: int) -> float:
        """How long `size` bytes of uncompressed audio play."""
        return 1000 * size / self.block_bytes / self.sample_rate_hz

    def describe(self) -> str:
        return f"{self.codec} at {self.sample_rate_hz} Hz {'mono' if self.channels == 1 else 'stereo'}"


THIS_SESSION = "0" * 32  # Stands for the connection's session, whose id a client may not know yet.
# session id, stream epoch, sequence number, capture time, duration, track, payload size
HEADER = struct.Struct("<16sIQdfHI")


@dataclass(frozen=True, slots=True)
class Frame:
    session_id: str
    stream_epoch: int
    sequence_no: int
    capture_ts_ms: float
    """When the first sample was captured, on the contract's clock."""
    duration_ms: float
    payload: bytes
    track: int = 0

    @property
    def end_ts_ms(self) -> float:
        return self.capture_ts_ms + self.duration_ms

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Several times quicker than a dataclass's own, and every frame is pickled."""
        times = self.capture_ts_ms, self.duration_ms
        return type(self), (
            self.session_id,
            self.stream_epoch,
            self.sequence_no,
            *times,
            self.payload,
            self.track,
        )

    def encode(self) -> bytes:
        numbers = (self.stream_epoch, self.sequence_no, self.capture_ts_ms, self.duration_ms, self.track)
        return HEADER.pack(bytes.fromhex(self.session_id), *numbers, len(self.payload)) + self.payload


def decode_frames(message: bytes) -> Iterator[Frame]:
    """The frames of one binary message. Those before a damaged one are yielded before the error."""
    offset = 0
    while offset < len(message):
        if len(message) - offset < HEADER.size:
            raise _torn(f"{len(message) - offset} bytes are too few for a {HEADER.size}-byte header")
        session, epoch, sequence, capture, duration, track, size = HEADER.unpack_from(message, offset)
        offset += HEADER.size
        if size > len(message) - offset:
            raise _torn(f"its header promises {size} bytes of audio, but {len(message) - offset} follow")
        if not 0 < duration <= MAX_FRAME_MS:
            raise _torn(f"its duration is {duration:g} ms, not above 0 and at most {MAX_FRAME_MS}")
        if math.isnan(capture) or abs(capture) > MAX_CAPTURE_MS:
            raise _torn(f"its capture time, {capture:g}, is not a time in milliseconds")
        yield Frame(session.hex(), epoch, sequence, capture, duration, message[offset : offset + size], track)
        offset += size


def _torn(cause: str) -> AuricleError:
    return AuricleError("torn_frame", f"Torn frame: {cause}. Does all audio go out behind a frame header?")


class Framer:
    """Numbers and times one track's audio, for a source that has only bytes to give."""

    def __init__(self, contract: Contract, session_id: str, track: int = 0, start_ts_ms: float = 0) -> None:
        self._contract = contract
        self._session_id = session_id
        self._track = track
        self._sequence = contract.sequence_origin
        self.next_ts_ms = start_ts_ms
        self._split_sample = b""

    def reformat(self, audio: AudioFormat) -> None:
        if audio != self._contract.audio:
            self._contract, self._split_sample = self._contract.with_audio(audio), b""

    def frames(self, audio: bytes, epoch: int = 0, capture_ts_ms: float | None = None) -> Iterator[Frame]:
        """`audio` is one Opus packet, or any number of bytes of another codec."""
        if capture_ts_ms is not None:
            self.next_ts_ms = capture_ts_ms
        for payload, duration in self._cut(audio):
            ts, sequence = self.next_ts_ms, self._sequence
            self.next_ts_ms, self._sequence = ts + duration, sequence + 1
            yield Frame(self._session_id, epoch, sequence, ts, duration, payload, self._track)

    def _cut(self, audio: bytes) -> list[tuple[bytes, float]]:
        contract = self._contract
        if contract.codec == "opus":
            return [(audio, _opus_duration_ms(audio))] if audio else []
        audio = self._split_sample + audio
        whole = len(audio) - len(audio) % contract.block_bytes
        audio, self._split_sample = audio[:whole], audio[whole:]
        size = int(contract.frame_duration_ms * contract.sample_rate_hz / 1000) * contract.block_bytes
        payloads = (audio[start : start + size] for start in range(0, whole, size))
        return [(payload, contract.duration_ms(len(payload))) for payload in payloads]


def _opus_duration_ms(packet: bytes) -> float:
    """From the packet's first bytes, by RFC 6716, section 3.1."""
    configuration, code = packet[0] >> 3, packet[0] & 3
    frame_ms = ((10, 20, 40, 60) * 3 + (10, 20) * 2 + (2.5, 5, 10, 20) * 4)[configuration]
    frames = (1, 2, 2, int.from_bytes(packet[1:2]) & 63)[code]
    return min(max(frames, 1) * frame_ms, 120)  # The decoder refuses a packet beyond these bounds.
