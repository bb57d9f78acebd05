"""Drives the session machine over a recording, without a server or a clock."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from ..contract import THIS_SESSION, Framer
from ..engines import Engine
from ..events import AnyEvent, Event
from ..jobs import Job, Result, run_job
from ..messages import Close, Open
from ..profiles import Library
from ..session import Frames, Input, Session


def run_session(
    chunks: Iterable[tuple[float, bytes]], request: Open, library: Library, engine: Engine, workers: int = 1
) -> Iterator[AnyEvent]:
    """Time stands still, so nothing times out. Results enter in job order, so every run is the same."""
    session = Session(THIS_SESSION, request, library, engine.capabilities, now=0)
    framer = Framer(request.contract, THIS_SESSION)
    running: deque[Future[Result]] = deque()
    threads = workers * engine.capabilities.requests_per_worker
    pool, stopped = ThreadPoolExecutor(threads), threading.Event()

    def feed(input: Input) -> Iterator[AnyEvent]:
        for output in session.handle(input, now=0):
            if isinstance(output, Job):
                running.append(pool.submit(run_job, engine, output, is_abandoned=stopped.is_set))
            elif isinstance(output, Event):
                yield output

    try:
        ahead = workers  # The first result tells the later jobs which language to expect.
        for start_ms, audio in chunks:
            yield from feed(Frames(list(framer.frames(audio, capture_ts_ms=start_ms))))
            while len(running) > ahead:
                yield from feed(running.popleft().result())
                ahead = 2 * threads
        yield from feed(Close())
        while running:
            yield from feed(running.popleft().result())
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
