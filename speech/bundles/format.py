"""A bundle is a folder of numbered parts. Each is a whole gzipped JSON document about a stretch of time."""

import base64
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from ..contract import THIS_SESSION, Frame
from ..events import EVENT, AnyEvent, Caption, EarlyWithdrawn, SpeechStarted, SpeechStopped, Terminal
from ..gate.downstream import NotStored, Stored
from ..jobs import Result
from ..messages import Control
from ..models import Model
from ..profiles.choice import Pair, Steering
from ..session import Connect, Disconnect, End, Frames, Input, Recover, Tick
from ..session.start import Start

FORMAT = 1
MAX_INPUT_BYTES = 64 << 20
INPUT_KINDS: dict[str, Any] = {
    "message": Control,
    "result": Result,
    "stored": Stored,
    "not_stored": NotStored,
    "tick": Tick,
    "connect": Connect,
    "disconnect": Disconnect,
    "end": End,
    "steering": Steering,
    "recover": Recover,
}
EVENT_LISTS: dict[str, Any] = {
    "turn_events": SpeechStarted | SpeechStopped,
    "partial_events": Caption | EarlyWithdrawn,
    "final_events": Terminal,
    "other_events": object,
}
Entry = tuple[float, str, Any]
"""When an input came, on the server's Unix clock, its kind and its content."""
Fields = dict[str, Any]


class Head(Model):
    """What only the first part has."""

    start: Start
    profiles: Pair
    """Those in force at the start, with the session's changes."""
    vad_sha256: str
    utc_offset_s: int
    release: str


class Part(Model):
    format: Literal[1] = FORMAT
    trace_id: str
    session_id: str
    server_received_at: str
    audio_contract_version: str
    vad_profile: str
    model_profile: str
    has_audio: bool
    audio_sha256: str
    """Of all payloads from the session's start to this part's end, in the order in which they came."""
    client_clock_offset_ms: float | None
    frame_ranges: list[tuple[int, int]]
    turn_events: list[Fields]
    partial_events: list[Fields]
    final_events: list[Fields]
    other_events: list[Fields]
    head: Head | None = None
    journal: list[Entry]

    @property
    def events(self) -> list[tuple[float, AnyEvent]]:
        """In order, each with the milliseconds since the session opened."""
        listed = sorted((e for name in EVENT_LISTS for e in getattr(self, name)), key=lambda e: e["cursor"])
        return [(fields["server_ms"], EVENT.validate_python(fields)) for fields in listed]


def to_entry(at: float, input: Input, session_id: str, *, audio: bool) -> Entry:
    if isinstance(input, Frames):
        return at, "frames", [_to_row(frame, session_id, audio) for frame in input.frames]
    kind = next(kind for kind, type in INPUT_KINDS.items() if isinstance(input, type))
    return at, kind, _adapter(kind).dump_python(input, mode="json")


def to_input(entry: Entry) -> Input:
    """A frame whose audio was not kept gets as many zero bytes."""
    _, kind, content = entry
    if kind == "frames":
        if sum(abs(row[5]) for row in content if isinstance(row[5], int)) > MAX_INPUT_BYTES:
            raise ValueError("No connection hands over so much at once.")
        return Frames([_to_frame(*row) for row in content])
    return _adapter(kind).validate_python(content)


def _to_row(frame: Frame, session_id: str, audio: bool) -> list[Any]:
    payload = base64.b64encode(frame.payload).decode() if audio else len(frame.payload)
    row = [
        frame.track,
        frame.stream_epoch,
        frame.sequence_no,
        frame.capture_ts_ms,
        frame.duration_ms,
        payload,
    ]
    return row if frame.session_id in (session_id, THIS_SESSION) else [*row, frame.session_id]


def _to_frame(
    track: int,
    epoch: int,
    number: int,
    ts_ms: float,
    ms: float,
    payload: str | int,
    session: str = THIS_SESSION,
) -> Frame:
    audio = bytes(payload) if isinstance(payload, int) else base64.b64decode(payload)
    return Frame(session, epoch, number, ts_ms, ms, audio, track)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(INPUT_KINDS[kind])
