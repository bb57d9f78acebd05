"""A connection for protocols whose clients cannot resend: it keeps their audio, and recovers for them."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import count
from typing import Any

from ..speech.contract import MAX_FRAME_MS, Frame
from ..speech.errors import AuricleError
from ..speech.events import AnyEvent
from ..speech.resend import Repeats, Retained, Sent
from .calls import in_background
from .connection import Connection

RETRY_S = 0.1


class Relay(Connection):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._retained = Retained()
        self._unsent: deque[Sent] = deque()
        self._recovering = asyncio.Lock()
        self._message_numbers = count(1)

    async def events(self, cursor: int = 0, *, is_socket: bool = True) -> AsyncIterator[list[AnyEvent]]:
        repeats, self._cursor = Repeats(), cursor
        while True:
            epoch = self.opened.epoch
            try:
                async for events in super().events(self._cursor, is_socket=is_socket):
                    yield list(repeats.whole(events))
                return
            except AuricleError as error:
                await self._recover(error, epoch)

    async def _feed(self, items: list[Sent]) -> None:
        self._unsent += map(self._numbered, items)
        while self._unsent:
            epoch, batch, batch_ms = self.opened.epoch, [], 0.0
            while self._unsent and batch_ms <= 2 * MAX_FRAME_MS:
                self._retained.add(item := self._unsent.popleft())
                if isinstance(item, Frame):
                    batch_ms += item.duration_ms
                    item = item if item.stream_epoch == epoch else replace(item, stream_epoch=epoch)
                batch.append(item)
            try:
                await super()._feed(batch)
            except AuricleError as error:
                await self._recover(error, epoch)
            self._retained.discard(self.ack)

    def _numbered(self, item: Sent) -> Sent:
        """So that a message that is sent again takes effect once."""
        if isinstance(item, Frame):
            return item
        return item.model_copy(update={"message_no": next(self._message_numbers)})

    async def _ask(self, method: str, *arguments: Any) -> Any:
        while True:
            epoch = self.opened.epoch
            try:
                return await super()._ask(method, *arguments)
            except AuricleError as error:
                await self._recover(error, epoch)

    async def _recover(self, error: AuricleError, epoch: int) -> None:
        """Raises `error` unless it is the death of the session's process."""
        if error.code != "interrupted":
            raise error
        async with self._recovering:
            give_up_at = asyncio.get_running_loop().time() + self.opened.resume_window_s
            while self.opened.epoch == epoch:
                try:
                    await self._take_over()
                except AuricleError as failure:
                    if failure.retry_after_s is None or asyncio.get_running_loop().time() > give_up_at:
                        raise AuricleError(
                            "session_lost", f"The session could not be recovered. {failure}"
                        ) from None
                    await asyncio.sleep(RETRY_S)

    async def _take_over(self) -> None:
        opened, cursor = self.opened, self._cursor
        new = await Connection.attach(
            self._directory, opened.session_id, opened.token, self._owner, resume_from=cursor
        )
        self._host, self.opened, self.ack, self._cursor = new._host, new.opened, new.ack, cursor
        self._unsent.extendleft(reversed(self._retained.take_missing(new.ack)))
        in_background(self.flush())
