"""A shorter way to an actor on the same node, for the calls that each caller causes several times a second.

A call through Ray wakes a dozen threads, and costs more than the audio in it. This is one message each way
on a Unix socket. It never leaves the machine, so Ray's TLS and its token still guard all that does.
"""

import asyncio
import os
import pickle
import socket
import struct
import sys
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from functools import cache
from itertools import count
from typing import Any

import ray

from .calls import ActorHandle, in_background
from .live import interrupted

_SIZE = struct.Struct("I")
_CREDENTIALS = struct.Struct("iII")  # Process, user and group.
_lines: dict[str, Line] = {}


def address_of(actor: ActorHandle) -> str:
    """In Linux's abstract namespace, so a killed actor leaves no file. Only its own node finds it there."""
    return f"\0auricle-{_node()}-{actor._actor_id.hex()}"


def own_actor() -> ActorHandle:
    return ray.get_runtime_context().current_actor


async def answer(target: object, address: str) -> None:
    """Takes calls to the methods of `target` from now on."""

    async def take_calls(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        running: dict[int, asyncio.Task[None]] = {}

        async def reply(number: int, method: str, arguments: tuple[Any, ...]) -> None:
            try:
                message = _packed(number, await getattr(target, method)(*arguments), None)
            except Exception as error:
                message = _packed(number, None, error)
            running.pop(number)
            if not writer.is_closing():
                writer.write(message)

        with closing(writer):
            if _is_ours(writer.get_extra_info("socket")):
                async for number, *call in _messages(reader):
                    if call:
                        running[number] = in_background(reply(number, *call))
                    elif task := running.pop(number, None):
                        task.cancel()

    if sys.platform == "linux":
        in_background((await asyncio.start_unix_server(take_calls, address)).serve_forever())


def dial(address: str) -> Line | None:
    """None if the actor is on another node, or dead. Connecting to a Unix socket never waits."""
    if sys.platform == "linux" and address not in _lines:
        connected = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        if connected.connect_ex(address) == 0 and _is_ours(connected):
            _lines[address] = Line(address, connected)
        else:
            connected.close()
    return _lines.get(address)


class Line:
    """All of this process's calls to one actor. Each caller awaits its answer, which bounds the buffers."""

    def __init__(self, address: str, connected: socket.socket) -> None:
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[tuple[Any, Exception | None]]] = {}
        self._unsent: list[bytes] = []
        self._writer: asyncio.StreamWriter | None = None
        in_background(self._run(address, connected))

    async def call(self, method: str, *arguments: Any, stoppable: bool = False) -> Any:
        """Cancelling stops the method only if it is `stoppable`. If the actor dies, it is interrupted."""
        self._send(number := next(self._numbers), method, arguments)
        answered = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            result, error = await answered
        finally:
            del self._waiting[number]
            if stoppable and answered.cancelled():
                self._send(number)
        if error:
            raise error
        return result

    def _send(self, *message: Any) -> None:
        if self._writer is None:
            self._unsent.append(_packed(*message))
        elif not self._writer.is_closing():
            self._writer.write(_packed(*message))

    async def _run(self, address: str, connected: socket.socket) -> None:
        try:
            reader, self._writer = await asyncio.open_unix_connection(sock=connected)
            with closing(self._writer):
                self._writer.writelines(self._unsent)
                self._unsent = []
                async for number, result, error in _messages(reader):
                    self._settle(number, result, error)
        finally:
            del _lines[address]
            for number in self._waiting:
                self._settle(number, None, interrupted())

    def _settle(self, number: int, result: Any, error: Exception | None) -> None:
        if (answered := self._waiting.get(number)) and not answered.done():
            answered.set_result((result, error))


def _is_ours(connected: socket.socket) -> bool:
    """A pickle can run code, so each end makes sure that the other is a process of the same user."""
    credentials = connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return _CREDENTIALS.unpack(credentials)[1] == os.geteuid()


@cache
def _node() -> str:
    return ray.get_runtime_context().get_node_id()


def _packed(*message: Any) -> bytes:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _SIZE.pack(len(content)) + content


async def _messages(reader: asyncio.StreamReader) -> AsyncIterator[tuple[Any, ...]]:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            (size,) = _SIZE.unpack(await reader.readexactly(_SIZE.size))
            yield pickle.loads(await reader.readexactly(size))
