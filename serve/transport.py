"""What the adapters share: reading requests within limits, and running a socket in both directions."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse
from ray.serve.handle import DeploymentHandle
from starlette.requests import HTTPConnection

from ..speech.errors import AuricleError

MAX_MESSAGE_BYTES = 1 << 20


async def _directory(connection: HTTPConnection) -> DeploymentHandle:
    return connection.app.state.directory


Directory = Annotated[DeploymentHandle, Depends(_directory)]


def check_size(size: int, limit: int = MAX_MESSAGE_BYTES) -> None:
    if size > limit:
        raise AuricleError("too_large", f"A message holds at most {limit} bytes.")


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        check_size(len(body))
    return bytes(body)


def event_stream(chunks: AsyncIterator[str]) -> StreamingResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(chunks, headers=headers, media_type="text/event-stream")


async def receive(socket: WebSocket) -> str | bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    return message["bytes"] if message.get("text") is None else message["text"]


async def race(*coroutines: Coroutine[Any, Any, None]) -> None:
    """Runs them until one ends, then stops the others and raises that one's error, if any."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()
