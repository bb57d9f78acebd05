"""Everything sent that the server has not yet acknowledged, in order, ready to be sent again."""

import asyncio
from collections import deque

from ..speech.contract import Frame
from ..speech.events import Ack
from ..speech.messages import Control

MAX_BUFFERED_MS = 120_000
# More in flight would only sit in the network's buffers, ahead of pings and commits.
MAX_IN_FLIGHT_MS = 5_000


class Outbox:
    def __init__(self) -> None:
        self._unsent: deque[Frame | Control] = deque()
        self._in_flight: deque[Frame | Control] = deque()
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
        while self._in_flight and _is_covered(self._in_flight[0], ack):
            duration_ms = _duration_ms(self._in_flight.popleft())
            self._buffered_ms -= duration_ms
            self._in_flight_ms -= duration_ms
        self._notify()

    def rewind(self, ack: Ack) -> None:
        """For a new connection: what `ack` does not cover goes out again."""
        self.acknowledge(ack)
        self._unsent.extendleft(reversed(self._in_flight))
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


def _is_covered(item: Frame | Control, ack: Ack) -> bool:
    if isinstance(item, Frame):
        return item.sequence_no < ack.tracks[item.track].received
    return (item.message_no or 0) <= ack.message_no
