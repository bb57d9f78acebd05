"""The callers. They share the cores with the server, so all that can be is done before they speak."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count

from websockets import WebSocketException
from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import Frame, Opcode

from .dialects import Dialect, Refused
from .scoring import Call
from .script import FRAME_S, Script

TICKS_PER_FRAME = 4  # One timer serves all callers, and their frames do not all leave at once.
TICK_S = FRAME_S / TICKS_PER_FRAME
OPEN_S = 60
DIAL_GAP_S = 0.2  # WhisperLive admits five callers a second.


class Caller:
    def __init__(self, dialect: Dialect, script: Script, delay_s: float = 0) -> None:
        self.call = Call(script.utterances)
        self.first_tick = round(delay_s / TICK_S)
        self.began = 0.0
        self._dialect = dialect
        self._frames = [_on_the_wire(dialect.frame(*frame)) for frame in enumerate(script.frames)]
        self._socket: ClientConnection | None = None

    async def listen(self, url: str, answered: asyncio.Event) -> None:
        """Every server's first message says that it is ready, or why not."""
        options = {"compression": None, "ping_interval": None, "open_timeout": OPEN_S, "close_timeout": 1}
        try:
            async with connect(url + self._dialect.path, proxy=None, **options) as self._socket:
                if greeting := self._dialect.greeting():
                    await self._socket.send(json.dumps(greeting))
                async for message in self._socket:
                    self.call.texts += self._dialect.read(json.loads(message), time.monotonic() - self.began)
                    answered.set()
            raise Refused("The server hung up.")
        except (OSError, WebSocketException, Refused) as error:
            self.call.failure = str(error) or repr(error)
            answered.set()

    def send(self, frames: slice) -> None:
        """It never waits. A server that reads slowly is late by the script's clock."""
        if self._socket and not self._socket.transport.is_closing():
            self._socket.transport.write(b"".join(self._frames[frames]))


@asynccontextmanager
async def connected(callers: Sequence[Caller], url: str) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as group:
        listeners = []
        for caller in callers:
            listeners.append(group.create_task(caller.listen(url, answered := asyncio.Event())))
            try:
                await asyncio.wait_for(asyncio.gather(answered.wait(), asyncio.sleep(DIAL_GAP_S)), OPEN_S)
            except TimeoutError:
                caller.call.failure = f"No answer in {OPEN_S} s."
        yield
        for listener in listeners:
            listener.cancel()


async def speak(callers: Sequence[Caller]) -> None:
    """Sends each frame when a microphone would have it, until cancelled."""
    began = time.monotonic()
    for caller in callers:
        caller.began = began + caller.first_tick * TICK_S
    phases = [[c for c in callers if c.first_tick % TICKS_PER_FRAME == i] for i in range(TICKS_PER_FRAME)]
    for tick in count():
        if due := phases[tick % TICKS_PER_FRAME]:
            await asyncio.sleep(began + tick * TICK_S - time.monotonic())
        for caller in due:
            if (recorded := (tick - caller.first_tick) // TICKS_PER_FRAME) > 0:
                caller.send(slice(recorded - 1, recorded))


def _on_the_wire(message: bytes | str) -> bytes:
    frame = (
        Frame(Opcode.TEXT, message.encode()) if isinstance(message, str) else Frame(Opcode.BINARY, message)
    )
    return frame.serialize(mask=True)
