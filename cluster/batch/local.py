"""A batch on this machine's threads, which share one engine."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from ...speech.errors import AuricleError
from ...speech.settings import Settings
from ...speech.terminal import progress_bar
from .work import Work, attempt

LOOK_AHEAD = 4  # Items for each thread, so that one long item does not leave the other threads idle.


def run_on_threads[Item, Result](
    work: Work[Item, Result], items: Sequence[Item], settings: Settings, label: str, needs_engine: bool
) -> Iterator[Result | AuricleError]:
    engine = settings.load_engine() if needs_engine else None
    pool = ThreadPoolExecutor(settings.worker_count)
    started: deque[Future[Result | AuricleError]] = deque()
    try:
        with progress_bar(label, len(items)) as show:
            for done in range(len(items)):
                for item in items[done + len(started) : done + LOOK_AHEAD * settings.worker_count]:
                    started.append(pool.submit(attempt, work, item, engine))
                yield started.popleft().result()
                show(done + 1)
    finally:
        pool.shutdown(cancel_futures=True)
