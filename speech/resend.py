"""The sender's part in recovery: keeping audio until it is safe, and not passing on an event twice."""

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Iterator

from .contract import Frame
from .events import (
    Ack,
    AnyEvent,
    Cleared,
    Decision,
    EmptyCommit,
    ItemEvent,
    KeyPressed,
    SpeechStarted,
    SpeechStopped,
    Terminal,
)
from .messages import Control

MAX_RETAINED_BYTES = 32 << 20
ITEM_OVERHEAD_BYTES = 200
REMEMBERED_EVENTS = 4_096
Sent = Frame | Control


class Retained:
    """What the server has received, but would need again if the session's process died."""

    def __init__(self) -> None:
        self._items: deque[Sent] = deque()
        self._size = 0

    def add(self, item: Sent) -> None:
        self._items.append(item)
        self._size += _size_of(item)
        while self._size > MAX_RETAINED_BYTES:
            self._drop(1)

    def discard(self, ack: Ack) -> None:
        """A message goes with the frame after it: only then has a checkpoint surely taken it in."""
        safe = 0
        for count, item in enumerate(self._items, 1):
            if isinstance(item, Frame):
                if item.sequence_no >= ack.tracks[item.track].safe_to_discard:
                    break
                safe = count
        self._drop(safe)

    def take_missing(self, ack: Ack) -> list[Sent]:
        """Removes and returns what a new connection's `ack` lacks."""
        missing = [item for item in self._items if not is_received(item, ack)]
        self._items = deque(item for item in self._items if is_received(item, ack))
        self._size -= sum(map(_size_of, missing))
        return missing

    def _drop(self, count: int) -> None:
        self._size -= sum(_size_of(self._items.popleft()) for _ in range(count))


def is_received(item: Sent, ack: Ack) -> bool:
    if isinstance(item, Frame):
        return item.sequence_no < ack.tracks[item.track].received
    return item.message_no is not None and item.message_no <= ack.message_no


def _size_of(item: Sent) -> int:
    return ITEM_OVERHEAD_BYTES + (len(item.payload) if isinstance(item, Frame) else 0)


class Repeats:
    """A recovered session hears the audio since its checkpoint again, and reports on it again."""

    def __init__(self) -> None:
        self._epochs: OrderedDict[Hashable, int] = OrderedDict()

    def is_new(self, event: AnyEvent) -> bool:
        """An item ends once, even if it ends in another way when it is heard again."""
        if isinstance(event, ItemEvent) and (Terminal, event.item_id) in self._epochs:
            return False
        if isinstance(event, Terminal):
            key = (Terminal, event.item_id)
        elif isinstance(event, SpeechStarted | SpeechStopped | Decision):
            key = (type(event), event.item_id)
        elif isinstance(event, KeyPressed | Cleared | EmptyCommit):
            key = event.model_dump_json(exclude={"cursor", "epoch"})
        else:
            return True
        first_epoch = self._epochs.setdefault(key, event.epoch)
        if len(self._epochs) > REMEMBERED_EVENTS:
            self._epochs.popitem(last=False)
        return first_epoch == event.epoch

    def whole(self, events: Iterable[AnyEvent]) -> Iterator[AnyEvent]:
        """The new events, with the start and stop of an item of which only the ending was stored."""
        for event in events:
            for each in (*self._missed_before(event), event):
                if self.is_new(each):
                    yield each

    def _missed_before(self, event: AnyEvent) -> Iterator[AnyEvent]:
        if not isinstance(event, Terminal):
            return
        item = event.model_dump(include={"epoch", "track", "item_id"})
        if (SpeechStarted, event.item_id) not in self._epochs:
            yield SpeechStarted(**item, start_ms=event.start_ms)
        if event.end_reason and (SpeechStopped, event.item_id) not in self._epochs:
            yield SpeechStopped(**item, end_ms=event.end_ms, reason=event.end_reason)
