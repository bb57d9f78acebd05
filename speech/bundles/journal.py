"""Gathers what goes into and comes out of one session, and cuts it into parts."""

import gzip
import hashlib
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from ..events import AnyEvent, Terminal
from ..messages import Control
from ..profiles.choice import Pair
from ..session import Frames, Input, Session
from ..session.start import Start
from ..turns.silero import WEIGHTS
from .format import EVENT_LISTS, Head, Part, to_entry

ENTRY_OVERHEAD_BYTES = 500
FRAME_OVERHEAD_BYTES = 100
RELEASE = version("auricle")


class Journal:
    def __init__(self, start: Start, session: Session, trace_id: str, *, keep_audio: bool) -> None:
        self.size = 0
        """About how many bytes wait for the next part."""
        self.received_at = datetime.fromtimestamp(start.now / 1000, UTC)
        self._start, self._session, self._trace_id, self._keep_audio = start, session, trace_id, keep_audio
        self._hash = hashlib.sha256()
        self._inputs: list[tuple[float, Input]] = []
        self._events: list[tuple[float, AnyEvent]] = []
        vad = session.profiles.vad
        self._head: Head | None = Head(
            start=start,
            profiles=Pair(vad=vad, transcription=session.profiles.transcription),
            vad_sha256=vad.weights_sha256 or WEIGHTS[vad.weights][2],
            utc_offset_s=time.localtime().tm_gmtoff,
            release=RELEASE,
        )

    def add(self, at: float, input: Input, events: Iterable[AnyEvent]) -> None:
        self._inputs.append((at, input))
        self._events += ((at, event) for event in events)
        self.size += ENTRY_OVERHEAD_BYTES
        for frame in input.frames if isinstance(input, Frames) else ():
            self._hash.update(frame.payload)
            self.size += FRAME_OVERHEAD_BYTES + len(frame.payload)
        if isinstance(input, Control):  # Its text may be long.
            self.size += len(input.model_dump_json())

    def cut(self) -> Callable[[], bytes]:
        """Ends a part now. What it returns does the slow work of encoding it, on any thread."""
        inputs, events, start, contract = self._inputs, self._events, self._start, self._session.contract
        fields: dict[str, Any] = {
            "trace_id": self._trace_id,
            "session_id": start.session_id,
            "server_received_at": self.received_at.isoformat(timespec="milliseconds"),
            "audio_contract_version": contract.audio_contract_version,
            "vad_profile": contract.vad_profile,
            "model_profile": contract.transcription_profile,
            "has_audio": self._keep_audio,
            "audio_sha256": self._hash.hexdigest(),
            "client_clock_offset_ms": self._session.tracks[0].clock_offset_ms,
            "head": self._head,
        }
        self._inputs, self._events, self._head, self.size = [], [], None, 0

        def encode() -> bytes:
            lists: dict[str, Any] = {name: [] for name in EVENT_LISTS}
            for at, event in events:
                name = next(name for name, type in EVENT_LISTS.items() if isinstance(event, type))
                lists[name].append(event.model_dump(mode="json") | {"server_ms": round(at - start.now, 1)})
            part = Part(
                **fields | lists,
                frame_ranges=[event.frame_range for _, event in events if isinstance(event, Terminal)],
                journal=[to_entry(*each, start.session_id, audio=self._keep_audio) for each in inputs],
            )
            return gzip.compress(part.model_dump_json().encode(), compresslevel=1)

        return encode
