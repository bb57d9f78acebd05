"""A base for engines that take audio as it arrives, as a vendor's streaming service does."""

from abc import ABC, abstractmethod
from contextlib import closing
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


class StreamingEngine(ABC):
    """The transcriber opens a stream for each utterance, and feeds it each sample once."""

    capabilities = Capabilities()
    max_idle_streams = 64

    def __init__(self, max_idle_streams: int = 64) -> None:
        self.max_idle_streams = max_idle_streams

    @abstractmethod
    def open(self, request: Request) -> Stream:
        """A new stream with the request's settings. Its audio is fed afterwards."""

    def transcribe(self, request: Request) -> Transcript:
        """One request by itself, on a stream of its own."""
        with closing(self.open(request)) as stream:
            heard = stream.feed(request.audio)
            return heard if request.partial else stream.finish()
