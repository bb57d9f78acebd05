"""Back-pressure, which Serve would take away.

By default Serve reads all that a client sends into a queue without a bound, and cancels the handler when
the client leaves, with the last audio still in that queue. A request header turns both off. Serve puts
`middlewares` around its own HTTP server, which is the only place from which that header can be set.
"""

import asyncio
from collections import deque

from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

DIRECT_READS = (b"x-request-disconnect-disabled", b"?1")
# A ping waits behind the audio sent before it. This much lets a client send a long file at once and
# still get its pongs.
READ_AHEAD_BYTES = 32 << 20
MESSAGE_OVERHEAD_BYTES = 300


def middlewares() -> list[Middleware]:
    return [Middleware(BoundedReads)]


class BoundedReads:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["headers"] = [*scope.get("headers", ()), DIRECT_READS]
        if scope["type"] != "websocket":
            await self._app(scope, receive, send)
            return
        # Nor may uvicorn hang up on a client whose pong we have not read. Serve has no setting for that.
        if protocol := getattr(receive, "__self__", None):
            protocol.ping_timeout = None
        buffer = _ReadAhead()
        reader = asyncio.create_task(buffer.fill(receive))
        try:
            await self._app(scope, buffer.take, send)
        finally:
            reader.cancel()


class _ReadAhead:
    def __init__(self) -> None:
        self._messages: deque[Message] = deque()
        self._size = 0
        self._added, self._taken = asyncio.Event(), asyncio.Event()

    async def fill(self, receive: Receive) -> None:
        while not (self._messages and _is_last(self._messages[-1])):
            self._messages.append(message := await receive())
            self._size += _size_of(message)
            self._added.set()
            while self._size > READ_AHEAD_BYTES:
                self._taken.clear()
                await self._taken.wait()

    async def take(self) -> Message:
        while not self._messages:
            self._added.clear()
            await self._added.wait()
        if not _is_last(message := self._messages[0]):
            self._size -= _size_of(self._messages.popleft())
            self._taken.set()
        return message


def _is_last(message: Message) -> bool:
    return message["type"] == "websocket.disconnect"


def _size_of(message: Message) -> int:
    return len(message.get("bytes") or message.get("text") or "") + MESSAGE_OVERHEAD_BYTES
