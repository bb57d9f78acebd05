"""A recording through the session machine, without a server."""

from collections.abc import Iterable, Iterator

from ..contract import THIS_SESSION, Framer
from ..events import AnyEvent
from ..messages import Close, Open
from ..profiles import Library
from ..scheduling.workers import Workers
from ..session import Frames, Input, Session
from ..session.offline import drive


def run_session(
    chunks: Iterable[tuple[float, bytes]], request: Open, library: Library, engine: Workers
) -> Iterator[AnyEvent]:
    """Time stands still, so nothing times out."""
    session = Session(THIS_SESSION, request, library, engine.capabilities, now=0, is_recording=True)
    framer = Framer(request.contract, THIS_SESSION)

    def inputs() -> Iterator[tuple[float, Input]]:
        for start_ms, audio in chunks:
            yield 0, Frames(list(framer.frames(audio, capture_ts_ms=start_ms)))
        yield 0, Close()

    return (event for _, event in drive(session, inputs(), engine.submit))
