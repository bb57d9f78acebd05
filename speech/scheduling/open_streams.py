"""The streams that are kept open between the jobs of their utterances."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ..engines.streams import Stream, StreamEngine
from ..jobs import Job

IDLE_S = 30
"""Longer than any pause within a turn."""


@dataclass(eq=False)
class _Entry:
    stream: Stream
    utterance_id: str
    samples: int = 0
    users: int = 0
    used_at: float = 0
    is_kept: bool = False


class OpenStreams:
    """One for each track at most, since a track's next utterance shows that the last one is over."""

    def __init__(self, engine: StreamEngine, clock: Callable[[], float]) -> None:
        self._engine, self._most, self._clock = engine, engine.capabilities.max_idle_streams, clock
        self._kept: dict[tuple[str, str], _Entry] = {}  # The longest unused first.
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._kept)

    @contextmanager
    def stream_for(self, job: Job) -> Iterator[Stream]:
        """A job that has no stream to go on with gets a new one."""
        key, request = (job.session, job.track), job.request
        with self._lock:
            entry = kept = self._kept.get(key)
            is_same = kept is not None and kept.utterance_id == request.utterance_id
            if not (entry and is_same and entry.samples <= len(request.audio)):
                entry = _Entry(self._engine.open(), request.utterance_id)
            entry.samples, entry.users, entry.used_at = len(request.audio), entry.users + 1, self._clock()
            unused = self._let_go([key]) if kept and (is_same or not job.is_last) else []
            if not job.is_last:
                self._kept[key], entry.is_kept = entry, True
                unused += self._let_go(list(self._kept)[: max(len(self._kept) - self._most, 0)])
        _close(unused)
        try:
            yield entry.stream
        finally:
            with self._lock:
                entry.users -= 1
                is_unused = not (entry.users or entry.is_kept)
            _close([entry] * is_unused)

    def close_idle(self) -> None:
        with self._lock:
            unused = self._let_go(
                [key for key, e in self._kept.items() if self._clock() - e.used_at >= IDLE_S]
            )
        _close(unused)

    def _let_go(self, keys: list[tuple[str, str]]) -> list[_Entry]:
        """Returns those to close now. One that is in use is closed by its last job."""
        entries = [self._kept.pop(key) for key in keys]
        for entry in entries:
            entry.is_kept = False
        return [entry for entry in entries if not entry.users]


def _close(entries: list[_Entry]) -> None:
    """A stream that fails to close must not fail another caller's job."""
    for entry in entries:
        with suppress(Exception):
            entry.stream.close()
