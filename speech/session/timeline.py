"""Ties a track's audio time to its frames, its losses and the server's clock."""

from bisect import bisect_right
from typing import NamedTuple

from ..contract import AudioFormat, Contract, Frame

CLOCK_DRIFT = 1e-3  # More than two quartz clocks differ by.


class Place(NamedTuple):
    """Where a frame starts."""

    start_ms: int
    sequence_no: int
    capture_ts_ms: float | None
    audio: AudioFormat


class Timeline:
    def __init__(self, contract: Contract) -> None:
        self.end_ms = 0.0
        self.frame_ms = 0.0
        """The length of the latest frame: how long its first sample waited in the client."""
        self.network_ms = 0.0
        """How late the latest frame came. Without a shared clock, beyond the quickest one."""
        self.audio = contract.audio
        self.clock_offset_ms = float("inf")
        """The server's clock minus the client's, with the least delay that was seen."""
        self._shared_clock = contract.clock == "unix"
        self._arrived_at = 0.0
        self._places: list[Place] = []
        self._losses: list[tuple[float, float]] = []

    def start_at(self, place: Place, now: float) -> None:
        self._places, self.end_ms, self._arrived_at = [place], place.start_ms, now

    def add_frame(self, frame: Frame, duration_ms: float, now: float) -> None:
        if not self._places or int(self.end_ms) > self._places[-1].start_ms:
            self._places.append(Place(int(self.end_ms), frame.sequence_no, frame.capture_ts_ms, self.audio))
        self.end_ms += duration_ms
        self.frame_ms, self._arrived_at = duration_ms, now
        delay_ms = now - frame.end_ts_ms
        self.clock_offset_ms = min(self.clock_offset_ms + CLOCK_DRIFT * duration_ms, delay_ms)
        self.network_ms = max(delay_ms - (0 if self._shared_clock else self.clock_offset_ms), 0)

    def add_gap(self, duration_ms: float, *, lost: bool) -> None:
        if lost:
            self._losses.append((self.end_ms, self.end_ms + duration_ms))
        self.end_ms += duration_ms

    def spoken_at(self, ms: float) -> float:
        """The server's time when the caller produced the audio at `ms`."""
        return self._arrived_at - self.network_ms - (self.end_ms - ms)

    def frame_at(self, ms: float) -> int | None:
        return place.sequence_no if (place := self.place_at(ms)) else None

    def place_at(self, ms: float) -> Place | None:
        return self._places[self._index_at(ms)] if self._places else None

    def lost_ms(self, start_ms: float, end_ms: float) -> int:
        """The whole length of every loss that touches the span, since speech may have gone on inside it."""
        return round(sum(end - start for start, end in self._losses if start < end_ms and end > start_ms))

    def forget_before(self, ms: float) -> None:
        del self._places[: self._index_at(ms)]
        self._losses = [loss for loss in self._losses if loss[1] > ms]

    def _index_at(self, ms: float) -> int:
        return max(bisect_right(self._places, ms, key=lambda place: place.start_ms) - 1, 0)
