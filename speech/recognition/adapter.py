"""Lets the scheduler run an engine of the user's own."""

import threading
from dataclasses import replace

from ..audio.normalizer import level
from ..engines import Engine, Request, Transcript, streaming
from ..engines.streams import Stream, blocking
from .excerpt import Excerpts


class Adapted:
    def __init__(self, engine: Engine, workers: int = 1) -> None:
        self._engine = engine
        self.workers = workers * engine.capabilities.requests_per_worker
        name = engine.capabilities.model or f"{type(engine).__module__}:{type(engine).__name__}"
        self.capabilities = replace(engine.capabilities, model=name)
        if isinstance(engine, streaming.StreamingEngine):
            most = engine.max_idle_streams
            self.capabilities = replace(self.capabilities, streaming=True, max_idle_streams=most)

    def open(self) -> Stream:
        if isinstance(self._engine, streaming.StreamingEngine):
            return _Incremental(self._engine)
        whole = _Whole(self._engine)
        return Excerpts(whole, self.capabilities) if self.capabilities.excerpts else whole


class _Whole(Stream):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def read(self, request: Request) -> Transcript:
        return await blocking(lambda: self._engine.transcribe(replace(request, audio=level(request.audio))))


class _Incremental(Stream):
    """The audio is not levelled: the right gain is known only when all of it has been fed."""

    def __init__(self, engine: streaming.StreamingEngine) -> None:
        self._engine = engine
        self._stream: streaming.Stream | None = None
        self._fed = 0
        self._latest = Transcript("")
        self._lock = threading.Lock()  # A final may come while a partial is being fed.

    async def read(self, request: Request) -> Transcript:
        return await blocking(lambda: self._feed(request, is_last=False))

    async def finish(self, request: Request) -> Transcript:
        return await blocking(lambda: self._feed(request, is_last=not request.partial))

    def close(self) -> None:
        stream, self._stream, self._fed = self._stream, None, 0
        if stream:
            stream.close()

    def _feed(self, request: Request, *, is_last: bool) -> Transcript:
        with self._lock:
            try:
                stream = self._stream = self._stream or self._engine.open(request)
                if len(request.audio) > self._fed:
                    self._latest, self._fed = stream.feed(request.audio[self._fed :]), len(request.audio)
                return stream.finish() if is_last else self._latest
            except Exception:
                self.close()  # The next request starts afresh.
                raise
