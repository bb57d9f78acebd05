"""Ties a track's audio time to its frames, its losses and the server's clock."""

from bisect import bisect_right
from typing import NamedTuple

from ..contract import Contract, Frame

CLOCK_DRIFT = 1e-3  # More than two quartz clocks differ by.


class _Mark(NamedTuple):
    start_ms: int
    sequence_no: int


class Timeline:
    def __init__(self, contract: Contract) -> None:
        self.end_ms = 0.0
        self.frame_ms = 0.0
        """The length of the latest frame: how long its first sample waited in the client."""
        self.network_ms = 0.0
        """How late the latest frame came. Without a shared clock, beyond the quickest one."""
        self._shared_clock = contract.clock == "unix"
        self._clock_offset_ms = float("inf")
        self._arrived_at = 0.0
        self._marks: list[_Mark] = []
        self._losses: list[tuple[float, float]] = []

    def add_frame(self, frame: Frame, duration_ms: float, now: float) -> None:
        if not self._marks or int(self.end_ms) > self._marks[-1].start_ms:
            self._marks.append(_Mark(int(self.end_ms), frame.sequence_no))
        self.end_ms += duration_ms
        self.frame_ms, self._arrived_at = duration_ms, now
        delay_ms = now - frame.end_ts_ms
        self._clock_offset_ms = min(self._clock_offset_ms + CLOCK_DRIFT * duration_ms, delay_ms)
        self.network_ms = max(delay_ms - (0 if self._shared_clock else self._clock_offset_ms), 0)

    def add_gap(self, duration_ms: float, *, lost: bool) -> None:
        if lost:
            self._losses.append((self.end_ms, self.end_ms + duration_ms))
        self.end_ms += duration_ms

    def spoken_at(self, ms: float) -> float:
        """The server's time when the caller produced the audio at `ms`."""
        return self._arrived_at - self.network_ms - (self.end_ms - ms)

    def frame_at(self, ms: float) -> int | None:
        return self._marks[self._mark_at(ms)].sequence_no if self._marks else None

    def lost_ms(self, start_ms: float, end_ms: float) -> int:
        """The whole length of every loss that touches the span, since speech may have gone on inside it."""
        return round(sum(end - start for start, end in self._losses if start < end_ms and end > start_ms))

    def forget_before(self, ms: float) -> None:
        del self._marks[: self._mark_at(ms)]
        self._losses = [loss for loss in self._losses if loss[1] > ms]

    def _mark_at(self, ms: float) -> int:
        return max(bisect_right(self._marks, ms, key=lambda mark: mark.start_ms) - 1, 0)
