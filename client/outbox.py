"""Everything sent that the server may yet need, in order, ready to be sent again."""

import asyncio
from collections import deque

from ..speech.contract import Frame
from ..speech.events import Ack
from ..speech.messages import Control
from ..speech.resend import Retained, is_received

MAX_BUFFERED_MS = 120_000
# More in flight would only sit in the network's buffers, ahead of pings and commits.
MAX_IN_FLIGHT_MS = 5_000


class Outbox:
    def __init__(self) -> None:
        self._unsent: deque[Frame | Control] = deque()
        self._in_flight: deque[Frame | Control] = deque()
        self._retained = Retained()
        self._buffered_ms = self._in_flight_ms = 0.0
        self._open = True
        self._changed = asyncio.Event()

    async def put(self, item: Frame | Control) -> None:
        while self._open and self._buffered_ms > MAX_BUFFERED_MS:
            await self._changed.wait()
        self._unsent.append(item)
        self._buffered_ms += _duration_ms(item)
        self._notify()

    async def take(self) -> Frame | Control:
        while not self._unsent or self._in_flight_ms > MAX_IN_FLIGHT_MS:
            await self._changed.wait()
        item = self._unsent.popleft()
        self._in_flight.append(item)
        self._in_flight_ms += _duration_ms(item)
        return item

    def acknowledge(self, ack: Ack) -> None:
        while self._in_flight and is_received(self._in_flight[0], ack):
            self._retained.add(item := self._in_flight.popleft())
            duration_ms = _duration_ms(item)
            self._buffered_ms -= duration_ms
            self._in_flight_ms -= duration_ms
        self._retained.discard(ack)
        self._notify()

    def rewind(self, ack: Ack) -> None:
        """For a new connection: what `ack` does not cover goes out again."""
        lost = self._retained.take_missing(ack)
        self._buffered_ms += sum(map(_duration_ms, lost))
        self.acknowledge(ack)
        self._unsent.extendleft(reversed([*lost, *self._in_flight]))
        self._in_flight.clear()
        self._in_flight_ms = 0

    def close(self) -> None:
        self._open = False
        self._notify()

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()


def _duration_ms(item: Frame | Control) -> float:
    return item.duration_ms if isinstance(item, Frame) else 0
