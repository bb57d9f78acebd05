"""Joins the calls that threads make at the same time, without making any of them wait for company."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Call:
    run: Callable[[list[Any]], Sequence[Any]]
    kind: Hashable
    item: Any
    result: Future[Any] = field(default_factory=Future)


class Batcher:
    """Runs `lanes` batches at once. A lane that comes free takes the oldest call and all that are like it."""

    def __init__(self, lanes: int) -> None:
        self._lanes = ThreadPoolExecutor(lanes, "batch")
        self._waiting: list[_Call] = []  # At most one for each calling thread.
        self._lock = threading.Lock()

    def call(
        self, run: Callable[[list[Item]], Sequence[Result]], item: Item, kind: Hashable = None
    ) -> Result:
        """`item`'s share of what `run` returns for a batch. Only items of one `kind` go together."""
        call = _Call(run, (run, kind), item)
        with self._lock:
            self._waiting.append(call)
        self._lanes.submit(self._run_oldest)
        return call.result.result()

    def _run_oldest(self) -> None:
        with self._lock:
            batch = [call for call in self._waiting if call.kind == self._waiting[0].kind]
            self._waiting = [call for call in self._waiting if call.kind != batch[0].kind]
        if batch:
            _run(batch)


def _run(batch: list[_Call]) -> None:
    try:
        answered = list(zip(batch, batch[0].run([call.item for call in batch]), strict=True))
    except Exception as error:
        if len(batch) == 1:
            batch[0].result.set_exception(error)
        else:  # One item may be at fault, or the batch too large for the device's memory.
            for call in batch:
                _run([call])
    else:
        for call, result in answered:
            call.result.set_result(result)
