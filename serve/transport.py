"""What the adapters share: the application's parts, reading within limits, and two-way sockets."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from fastapi import Depends, Request, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, TypeAdapter
from ray.serve.handle import DeploymentHandle
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.websockets import WebSocketDisconnected

from ..actors.connection import Connection
from ..actors.directory import Caller
from ..actors.relay import Relay
from ..speech.errors import AuricleError
from ..speech.messages import Open
from ..speech.profiles import Library
from ..speech.settings import Settings
from .errors import REFUSALS, Responses
from .keyring import Grant
from .voice.voice import Voice

HANDSHAKE_S = 30
BINARY = {"type": "string", "format": "binary"}
SSE = "text/event-stream"
MAX_MESSAGE_BYTES = 1 << 20
_TRACEPARENT = re.compile("00-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
SESSION_GONE = {"fenced", "interrupted", "session_ended", "session_lost", "unknown_session"}


@dataclass(frozen=True)
class Backend:
    settings: Settings
    library: Library
    directory: DeploymentHandle
    commits: DeploymentHandle
    voice: Voice | None
    grant: Grant = field(default_factory=Grant)
    """What the request's key may do."""
    trace_id: str | None = None

    async def open(self, request: Open, *, is_upload: bool = False) -> Connection:
        return await Connection.open(self.directory, request, self._caller, is_upload=is_upload)

    async def relay(self, request: Open, call_ids: Sequence[str] = ()) -> Connection:
        """Opens a session for a client that cannot resume it."""
        return await Relay.open(self.directory, request, self._caller, call_ids)

    async def attach(self, session_id: str, token: str, resume_from: int | None = None) -> Connection:
        return await Connection.attach(
            self.directory, session_id, token, self.grant.owner, resume_from=resume_from
        )

    @property
    def _caller(self) -> Caller:
        return Caller(self.grant.owner, self.trace_id)


async def _backend(connection: HTTPConnection) -> Backend:
    trace = _TRACEPARENT.fullmatch(connection.headers.get("traceparent", ""))
    grant = connection.scope.get("auth") or Grant(scopes=frozenset())
    return replace(connection.app.state.backend, grant=grant, trace_id=trace and trace[1])


App = Annotated[Backend, Depends(_backend)]


class Foreign(BaseModel):
    """A message of another vendor's protocol, whose clients send many fields that mean nothing here."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)


def body_of(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Documents a body that its handler reads itself, within the limit."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def json_body(model: Any) -> dict[str, Any]:
    """Its parts are written out in place, since only FastAPI can add to the document's components."""
    schema = TypeAdapter(model).json_schema(ref_template="{model}")
    parts = schema.pop("$defs", {})

    def written_out(node: Any) -> Any:
        if isinstance(node, dict):
            own = {name: written_out(value) for name, value in node.items() if name != "$ref"}
            return written_out(parts[node["$ref"]]) | own if "$ref" in node else own
        return list(map(written_out, node)) if isinstance(node, list) else node

    return body_of("application/json", written_out(schema))


def check_size(size: int, limit: int = MAX_MESSAGE_BYTES) -> None:
    if size > limit:
        raise AuricleError("too_large", f"The limit for one message or upload is {limit} bytes.")


def limited(request: Request, limit: int = MAX_MESSAGE_BYTES) -> Request:
    """The same request, whose body raises once it passes `limit`."""
    check_size(int(request.headers.get("content-length", 0)), limit)
    size = 0

    async def receive() -> Any:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        check_size(size, limit)
        return message

    return Request(request.scope, receive)


async def disconnected(request: Request) -> None:
    """Raises when the client of a request whose body has been read goes away."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


def event_stream(chunks: AsyncIterator[str]) -> StreamingResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(chunks, headers=headers, media_type=SSE)


def answers_in(*media_types: str) -> Responses:
    """Documents what a handler returns besides JSON."""
    return {200: {"content": {media_type: {} for media_type in media_types}}}


@asynccontextmanager
async def accepted(
    socket: WebSocket, subprotocol: str | None, report: Callable[[AuricleError], Awaitable[None]]
) -> AsyncIterator[None]:
    """Accepts the socket and closes it at the end, after `report` has told the client of any error."""
    await socket.accept(subprotocol if subprotocol in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect, WebSocketDisconnected):
        try:
            yield
        except AuricleError as error:
            if error.code == "interrupted":  # To a client, it is a drop like any other.
                await socket.close(1012, error.code)
                return
            REFUSALS[error.code] += 1
            await report(error)
            await socket.close(1013 if error.code == "busy" else 1008, error.code)
        else:
            await socket.close()


async def receive(socket: WebSocket) -> str | bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message["code"])
    return message["bytes"] if message.get("text") is None else message["text"]


async def listen(
    socket: WebSocket,
    handle: Callable[[str | bytes], Awaitable[None]],
    refuse: Callable[[AuricleError], Awaitable[None]],
    limit: int = MAX_MESSAGE_BYTES,
) -> None:
    """Handles each message. A bad one costs that message, not the connection."""
    while True:
        message = await receive(socket)
        try:
            check_size(len(message), limit)
            await handle(message)
        except AuricleError as error:
            if error.code in SESSION_GONE:
                raise
            REFUSALS[error.code] += 1
            await refuse(error)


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
