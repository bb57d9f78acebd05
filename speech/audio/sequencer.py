"""Puts one track's frames in order, once each, and names what is missing."""

from dataclasses import dataclass

from ..contract import Contract, Frame

REORDER_WAIT_MS = 300
MAX_HELD_MS = 3_000
MAX_HELD_FRAMES = 500
MAX_HELD_BYTES = 4 << 20
# A smaller step in the capture time of consecutive frames is a jittery clock, not a pause.
MIN_PAUSE_MS = 250


@dataclass(frozen=True)
class Gap:
    duration_ms: float
    missing_frames: int


class Sequencer:
    def __init__(self, contract: Contract) -> None:
        self.next_sequence = contract.sequence_origin
        self.dropped = self.reordered = self.missing = 0
        self.deadline: float | None = None
        """When to stop waiting for a late frame and call `flush`."""
        self._contract = contract
        self._held: dict[int, Frame] = {}
        self._last: Frame | None = None
        self._epoch = 0

    def start_at(self, sequence_no: int, capture_ts_ms: float | None) -> None:
        self.next_sequence = sequence_no
        self._last = None if capture_ts_ms is None else Frame("", 0, sequence_no, capture_ts_ms, 0, b"")

    def push(self, frame: Frame, now: float) -> list[Frame | Gap]:
        released: list[Frame | Gap] = []
        if self._restarts_numbering(frame):
            released = self.flush()
            self.next_sequence = self._contract.sequence_origin
        self._epoch = frame.stream_epoch
        if frame.sequence_no < self.next_sequence or frame.sequence_no in self._held:
            self.dropped += 1
            return released
        self.reordered += bool(self._held) and frame.sequence_no < max(self._held)
        self._held[frame.sequence_no] = frame
        released += self._release()
        while self._held_too_much():
            released += self._release(min(self._held))
        if not self._held:
            self.deadline = None
        elif released or self.deadline is None:
            self.deadline = now + REORDER_WAIT_MS
        return released

    def flush(self) -> list[Frame | Gap]:
        """Gives up on every frame that is overdue."""
        released = []
        while self._held:
            released += self._release(min(self._held))
        self.deadline = None
        return released

    def _held_too_much(self) -> bool:
        held_ms = sum(frame.duration_ms for frame in self._held.values())
        held_bytes = sum(len(frame.payload) for frame in self._held.values())
        return held_ms > MAX_HELD_MS or len(self._held) > MAX_HELD_FRAMES or held_bytes > MAX_HELD_BYTES

    def _restarts_numbering(self, frame: Frame) -> bool:
        """A new connection may count from the origin again: an old number on new audio is no duplicate."""
        return (
            frame.stream_epoch > self._epoch
            and self._last is not None
            and frame.sequence_no < self.next_sequence
            and frame.capture_ts_ms > self._last.capture_ts_ms
        )

    def _release(self, first: int | None = None) -> list[Frame | Gap]:
        released: list[Frame | Gap] = []
        sequence = self.next_sequence if first is None else first
        while frame := self._held.pop(sequence, None):
            if gap := self._gap_before(frame):
                released.append(gap)
                self.missing += gap.missing_frames
            released.append(frame)
            self._last = frame
            self.next_sequence = sequence = sequence + 1
        return released

    def _gap_before(self, frame: Frame) -> Gap | None:
        missing = frame.sequence_no - self.next_sequence
        elapsed_ms = frame.capture_ts_ms - self._last.end_ts_ms if self._last else 0
        if missing:
            return Gap(elapsed_ms if elapsed_ms > 0 else missing * self._contract.frame_duration_ms, missing)
        return Gap(elapsed_ms, 0) if elapsed_ms >= MIN_PAUSE_MS else None
