"""A session's latest events, kept so that a client can catch up."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from ..speech.errors import AuricleError
from ..speech.events import AnyEvent

KEPT_EVENTS = 4_096


class EventLog:
    def __init__(self, base: int = 0) -> None:
        """A recovered session has no events up to `base`."""
        self._base = base
        self._events: deque[AnyEvent] = deque(maxlen=KEPT_EVENTS)

    def __iter__(self) -> Iterator[AnyEvent]:
        return iter(self._events)

    @property
    def cursor(self) -> int:
        return self._events[-1].cursor if self._events else self._base

    def extend(self, events: Iterable[AnyEvent]) -> None:
        self._events.extend(events)

    def after(self, cursor: int) -> list[AnyEvent]:
        missed = self.cursor - max(cursor, self._base)
        if missed < 0:
            raise AuricleError("bad_cursor", f"There is no event {cursor}: the last one is {self.cursor}.")
        if missed > len(self._events):
            raise AuricleError("bad_cursor", f"Event {cursor + 1} is gone: the last {KEPT_EVENTS} are kept.")
        return list(islice(reversed(self._events), missed))[::-1]
