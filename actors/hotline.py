"""A shorter way to an actor on the same node, for the calls that each caller makes several times a second.

A call through Ray wakes a dozen threads and costs more than the audio in it. This is one message each way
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

from .calls import ActorHandle, in_background, unwrap
from .live import interrupted

_SIZE = struct.Struct("I")
_CREDENTIALS = struct.Struct("iII")  # Process, user and group.
_lines: dict[str, "_Line"] = {}


async def call(actor: ActorHandle, method: str, *arguments: Any) -> Any:
    """Like a call through Ray, it runs to its end even if nobody waits for it any more."""
    address = _address(actor)
    if line := _lines.get(address) or _dial(address):
        return await line.call(method, arguments)
    return await unwrap(getattr(actor, method).remote(*arguments))


async def answer(target: object) -> None:
    """Takes calls to `target`, which is the actor that this process runs."""

    async def reply(writer: asyncio.StreamWriter, number: int, method: str, arguments: tuple[Any]) -> None:
        try:
            message = _packed(number, await getattr(target, method)(*arguments), None)
        except Exception as error:
            message = _packed(number, None, error)
        if not writer.is_closing():
            writer.write(message)

    async def listen(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if _is_ours(writer.get_extra_info("socket")):
            async for message in _messages(reader):
                in_background(reply(writer, *message))
        writer.close()

    if sys.platform == "linux":
        server = await asyncio.start_unix_server(listen, _address(ray.get_runtime_context().current_actor))
        in_background(server.serve_forever())


class _Line:
    """All of this process's calls to one actor. Each caller waits for its answer, which bounds the buffers."""

    def __init__(self, address: str, connected: socket.socket) -> None:
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._unsent: list[bytes] = []
        self._write = self._unsent.append
        in_background(self._run(address, connected))

    def call(self, method: str, arguments: tuple[Any, ...]) -> asyncio.Future[Any]:
        self._write(_packed(number := next(self._numbers), method, arguments))
        return self._waiting.setdefault(number, asyncio.get_running_loop().create_future())

    async def _run(self, address: str, connected: socket.socket) -> None:
        try:
            reader, writer = await asyncio.open_unix_connection(sock=connected)
            with closing(writer):
                self._write = writer.write
                writer.writelines(self._unsent)
                self._unsent.clear()
                async for number, result, error in _messages(reader):
                    _settle(self._waiting.pop(number), result, error)
        finally:
            del _lines[address]
            for future in self._waiting.values():
                _settle(future, None, interrupted())


def _settle(future: asyncio.Future[Any], result: Any, error: Exception | None) -> None:
    if future.cancelled():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)


def _dial(address: str) -> _Line | None:
    """None if the actor is on another node, or dead. Connecting to a Unix socket never waits."""
    if sys.platform != "linux":
        return None
    connected = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    if connected.connect_ex(address) or not _is_ours(connected):
        connected.close()
        return None
    return _lines.setdefault(address, _Line(address, connected))


def _is_ours(connected: socket.socket) -> bool:
    """A pickle can run code, so each end makes sure that the other is a process of the same user."""
    credentials = connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return _CREDENTIALS.unpack(credentials)[1] == os.geteuid()


def _address(actor: ActorHandle) -> str:
    """In Linux's abstract namespace, so a killed actor leaves no file behind."""
    return f"\0auricle-{_node()}-{actor._actor_id.hex()}"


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
