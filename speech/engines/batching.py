"""Shares a few lanes among the threads that call a model, and joins the calls that are alike."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Abandoned(Exception):
    """Nobody wants the result any more."""


@dataclass(eq=False)
class _Errand:
    """The calls that one thread makes for one request."""

    is_urgent: bool
    is_abandoned: Callable[[], bool]
    since: float = field(default_factory=time.monotonic)
    lane: "_Lane | None" = None


@dataclass(eq=False)
class _Call:
    errand: _Errand
    run: Callable[[list[Any]], Sequence[Any]]
    kind: Hashable
    item: Any
    most: int | None
    turn: "Future[list[_Call] | None]" = field(default_factory=Future)
    """The other calls that its thread is to run with it, or None once another thread has run it."""
    result: Future[Any] = field(default_factory=Future)

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Where nobody is in a hurry, calls that can be joined go last, so that more of them gather."""
        is_patient = not self.errand.is_urgent
        return is_patient, is_patient and self.most != 1, self.errand.since


@dataclass(eq=False)
class _Lane:
    """It is held until each of its errands has ended or made its next call, so that they stay together."""

    kind: Hashable
    errands: set[_Errand]
    next_calls: list[_Call] = field(default_factory=list)


class Batcher:
    """Runs `lanes` batches at once. A lane that comes free takes the first call and those like it."""

    def __init__(self, lanes: int) -> None:
        self._most_lanes = lanes
        self._lanes: list[_Lane] = []
        self._waiting: list[_Call] = []  # At most one for each calling thread.
        self._lock = threading.Lock()
        self._thread = threading.local()

    @property
    def lanes_to_borrow(self) -> int:
        """For the running call: those that are idle now, if it is urgent."""
        return self._most_lanes - len(self._lanes) if self._thread.errand.is_urgent else 0

    @contextmanager
    def errand(self, *, is_urgent: bool = True, is_abandoned: Callable[[], bool] = bool) -> Iterator[_Errand]:
        """Gives the calls within it one place in line. Urgent ones go first, and never wait for company."""
        if outer := getattr(self._thread, "errand", None):
            yield outer
            return
        errand = self._thread.errand = _Errand(is_urgent, is_abandoned)
        try:
            yield errand
        finally:
            self._thread.errand = None
            self._step_aside(errand)

    def call(
        self,
        run: Callable[[list[Item]], Sequence[Result]],
        item: Item,
        kind: Hashable = None,
        most: int | None = None,
    ) -> Result:
        """`item`'s share of what `run` returns for a batch of at `most` items of one `kind`."""
        with self.errand() as errand:
            self._step_aside(errand, call := _Call(errand, run, (run, kind), item, most))
            if (others := call.turn.result()) is not None:
                _run_wanted([call, *others])
                for other in others:
                    other.turn.set_result(None)
            return call.result.result()

    def _step_aside(self, errand: _Errand, *calls: _Call) -> None:
        with self._lock:
            lane, errand.lane = errand.lane, None
            if lane is None:
                self._waiting += calls
            else:
                lane.errands.remove(errand)
                lane.next_calls += calls
                if not lane.errands:
                    self._lanes.remove(lane)
                    self._waiting += lane.next_calls
            while len(self._lanes) < self._most_lanes and (batch := self._next_batch()):
                self._lanes.append(lane := _Lane(batch[0].kind, {call.errand for call in batch}))
                for call in batch:
                    self._waiting.remove(call)
                    call.errand.lane = lane
                batch[0].turn.set_result(batch[1:])

    def _next_batch(self) -> list[_Call]:
        """Calls that fit into a running batch wait for its next round, unless they are urgent and alone."""
        ranked = sorted(self._waiting, key=lambda call: call.rank)
        batches = [[call for call in ranked if call.kind == first.kind][: first.most] for first in ranked]
        running = {lane.kind for lane in self._lanes}
        apart = (each for each in batches if each[0].kind not in running or len(each) == each[0].most)
        return next(chain(apart, (each for each in batches if each[0].errand.is_urgent)), [])


def _run_wanted(batch: list[_Call]) -> None:
    for call in batch:
        if call.errand.is_abandoned():
            call.result.set_exception(Abandoned())
    if wanted := [call for call in batch if not call.result.done()]:
        _run(wanted)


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
