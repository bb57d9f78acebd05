"""A base for engines that take audio as it arrives, as a vendor's streaming service does."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Protocol

from .interface import Audio, Capabilities, Request, Transcript


class Stream(Protocol):
    """One utterance in a recognizer. Its methods are never called from two threads at once."""

    def feed(self, audio: Audio) -> Transcript:
        """Takes more audio, and returns the text of the whole utterance so far."""
        ...

    def finish(self) -> Transcript: ...

    def close(self) -> None:
        """Called exactly once, whether the stream was finished, abandoned or broken."""
        ...


@dataclass
class _Progress:
    stream: Stream
    samples: int = 0
    latest: Transcript = field(default_factory=lambda: Transcript(""))


class StreamingEngine(ABC):
    """Keeps a stream open between the requests about one utterance, and feeds it only the new audio.

    Each request holds its utterance from the start, so one that finds no stream to continue opens another.
    """

    capabilities = Capabilities()

    def __init__(self, max_idle_streams: int = 64) -> None:
        self._max_idle_streams = max_idle_streams
        self._idle: dict[str, _Progress] = {}  # Longest unused first. A stream in use is taken out.
        self._lock = threading.Lock()

    @abstractmethod
    def open(self, request: Request) -> Stream:
        """A new stream with the request's settings. Its audio is fed afterwards."""

    def transcribe(self, request: Request) -> Transcript:
        progress = self._resume(request) or _Progress(self.open(request))
        keep = False
        try:
            if len(request.audio) > progress.samples:
                progress.latest = progress.stream.feed(request.audio[progress.samples :])
                progress.samples = len(request.audio)
            keep = request.partial and bool(request.utterance_id)
            return progress.latest if request.partial else progress.stream.finish()
        finally:
            if keep:
                self._set_aside(request.utterance_id, progress)
            else:
                progress.stream.close()

    def _resume(self, request: Request) -> _Progress | None:
        with self._lock:
            progress = self._idle.pop(request.utterance_id, None)
        if progress and progress.samples > len(request.audio):  # It heard more than this request holds.
            progress.stream.close()
            return None
        return progress

    def _set_aside(self, utterance_id: str, progress: _Progress) -> None:
        with self._lock:
            surplus = self._idle.pop(utterance_id, None)  # Left by a request that overlapped this one.
            self._idle[utterance_id] = progress
            if len(self._idle) > self._max_idle_streams:
                surplus = self._idle.pop(next(iter(self._idle)))
        if surplus:
            surplus.stream.close()
