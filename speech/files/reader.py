"""Any audio or video file as a stream of samples, in flat memory, with its damage reported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.error import FFmpegError

from ..contract import MAX_FRAME_MS, Contract
from ..errors import AuricleError

MAX_DRIFT_MS = 300  # Between the samples counted and the file's own timestamps.
MAX_SHORTFALL_MS = 500
MAX_DAMAGE_NOTES = 20
EXACT_LENGTH_FORMATS = {"flac", "mov", "aiff"}  # Others only estimate their duration.


class AudioFile:
    """The first audio stream of `file`. It keeps its rate and channels where a contract allows them."""

    def __init__(self, file: BinaryIO) -> None:
        self.damage: list[str] = []
        # A playlist must not make FFmpeg open other files or URLs.
        options = {"protocol_whitelist": "none"}
        if not file.seekable():  # A live stream: its length is unknown, and reading ahead is waiting.
            options |= {
                "ignore_length": "1",
                "formatprobesize": "4096",
                "probesize": "32",
                "analyzeduration": "1",
            }
        elif _wav_length_is_wrong(file):
            options["ignore_length"] = "1"
            self.damage.append("The WAV header gives a wrong length. All the audio present was read.")
        try:
            self._container = av.open(file, "r", options=options)
        except FFmpegError, OSError:
            raise AuricleError("not_audio", "This is not an audio or video file in a known format.") from None
        if not self._container.streams.audio:
            raise AuricleError("not_audio", "The file has no audio stream.")
        self._stream = stream = self._container.streams.audio[0]
        if (codec := stream.cctx) is None or not codec.rate:
            raise AuricleError("not_audio", "The file's audio stream is empty or in an unknown codec.")
        self.contract = Contract(
            codec="pcm_f32le",
            sample_rate_hz=codec.rate if 8_000 <= codec.rate <= 96_000 else 48_000,
            channels=1 if codec.channels == 1 else 2,
            frame_duration_ms=MAX_FRAME_MS,
        )

    @property
    def duration_ms(self) -> float | None:
        """As the file declares it, which it may not."""
        if self._stream.duration and self._stream.time_base:
            return float(1000 * self._stream.duration * self._stream.time_base)
        return self._container.duration and 1000 * self._container.duration / av.time_base

    def chunks(self, chunk_ms: float = MAX_FRAME_MS) -> Iterator[tuple[float, bytes]]:
        """Each stretch of audio with its start time, which jumps where the file has a hole."""
        contract = self.contract
        size = int(chunk_ms * contract.sample_rate_hz / 1000) * contract.block_bytes
        start_ms, pending = 0.0, bytearray()
        for time_ms, audio in self._decode():
            if time_ms is not None and time_ms - start_ms - contract.duration_ms(len(pending)) > MAX_DRIFT_MS:
                yield start_ms, bytes(pending or contract.block_bytes)  # At least one sample marks time 0.
                start_ms, pending = time_ms, bytearray()
            pending += audio
            while len(pending) >= size:
                yield start_ms, bytes(pending[:size])
                start_ms += contract.duration_ms(size)
                del pending[:size]
        if pending:
            yield start_ms, bytes(pending)
        self._check_length(start_ms + contract.duration_ms(len(pending)))
        self._container.close()

    def _decode(self) -> Iterator[tuple[float | None, bytes]]:
        origin_ms = 1000 * (self._container.start_time or 0) / av.time_base
        layout, rate = "mono" if self.contract.channels == 1 else "stereo", self.contract.sample_rate_hz
        source_format = resampler = None
        for frame in self._frames():
            # Files that were joined can change their format midway.
            frame_format = (frame.format.name, frame.layout.name, frame.rate)
            if resampler is None or frame_format != source_format:
                source_format, resampler = frame_format, av.AudioResampler("flt", layout, rate)
            audio = b"".join(
                np.asarray(part.to_ndarray(), "<f4").tobytes() for part in resampler.resample(frame)
            )
            yield None if frame.time is None else 1000 * frame.time - origin_ms, audio

    def _frames(self) -> Iterator[av.AudioFrame]:
        seconds = 0.0
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = self._stream.decode(packet)
                except FFmpegError:
                    self._note(f"Audio near {seconds:.0f} s is damaged and was left out.")
                    continue
                for frame in frames:
                    seconds += frame.samples / frame.rate
                    yield frame
        except FFmpegError:
            self._note(f"The file cannot be read past {seconds:.0f} s.")
        if self.damage and not seconds:
            raise AuricleError("not_audio", "None of the file's audio can be decoded.")

    def _check_length(self, end_ms: float) -> None:
        exact = self._container.format.name.split(",")[0] in EXACT_LENGTH_FORMATS
        if exact and (declared_ms := self.duration_ms or 0) - end_ms > MAX_SHORTFALL_MS:
            self._note(f"The audio ends at {end_ms / 1000:.1f} s of the {declared_ms / 1000:.1f} s declared.")

    def _note(self, damage: str) -> None:
        if damage not in self.damage and len(self.damage) < MAX_DAMAGE_NOTES:
            self.damage.append(damage)


@contextmanager
def open_audio(path: Path) -> Iterator[AudioFile]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise AuricleError("not_audio", f"The file cannot be opened: {error.strerror}.") from None
    with file:
        yield AudioFile(file)


def _wav_length_is_wrong(file: BinaryIO) -> bool:
    """Recorders that crash or stream leave the field unset or stale, and FFmpeg would stop at it."""
    try:
        head = file.read(12)
        if not (head.startswith(b"RIFF") and head.endswith(b"WAVE")):
            return False
        while len(chunk := file.read(8)) == 8:
            size = int.from_bytes(chunk[4:], "little")
            end = file.seek(size + size % 2, os.SEEK_CUR)
            if chunk.startswith(b"data"):
                following = file.read(4).decode("latin-1")
                is_chunk = following.isascii() and following.replace(" ", "").isalnum()
                return not is_chunk and abs(file.seek(0, os.SEEK_END) - end) > 1
        return False
    finally:
        file.seek(0)
