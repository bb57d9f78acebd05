"""The native protocol over a WebSocket: JSON messages and binary frames in, JSON events out."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from ray.serve.handle import DeploymentHandle

from ..actors.connection import Connection
from ..speech.contract import decode_frames
from ..speech.errors import AuricleError
from ..speech.events import Error, Event
from ..speech.messages import Open, Resume, parse_control, parse_message
from .transport import Directory, check_size, race, receive

SUBPROTOCOL = "auricle"
HANDSHAKE_S = 30
BAD_INPUT = {"torn_frame", "bad_message", "too_large"}  # These cost one message, not the connection.
router = APIRouter()


@router.websocket("/v1/sessions")
async def session_socket(socket: WebSocket, directory: Directory) -> None:
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect):
        try:
            await _converse(socket, directory)
        except AuricleError as error:
            await _send(socket, Error.of(error, fatal=True))
            await socket.close(1013 if error.code == "busy" else 1008, error.code)
        else:
            await socket.close()


async def _converse(socket: WebSocket, directory: DeploymentHandle) -> None:
    request = await _first_message(socket)
    if isinstance(request, Open):
        cursor, connection = 0, await Connection.open(directory, request)
    else:
        cursor = request.cursor
        connection = await Connection.attach(directory, request.session_id, request.token, resume_from=cursor)
    try:
        await _send(socket, connection.opened)
        connection.on_ack = lambda ack: _send(socket, ack)
        await race(_listen(socket, connection), _report(socket, connection, cursor))
    finally:
        connection.disconnect()


async def _first_message(socket: WebSocket) -> Open | Resume:
    with suppress(TimeoutError):
        message = await asyncio.wait_for(receive(socket), HANDSHAKE_S)
        check_size(len(message))
        if isinstance(message, str) and isinstance(request := parse_message(message), Open | Resume):
            return request
    raise AuricleError("bad_message", f"Begin with session.open or session.resume, within {HANDSHAKE_S} s.")


async def _listen(socket: WebSocket, connection: Connection) -> None:
    while True:
        message = await receive(socket)
        try:
            check_size(len(message))
            if isinstance(message, bytes):
                await connection.send(decode_frames(message))
            else:
                await connection.flush(parse_control(message))
        except AuricleError as error:
            if error.code not in BAD_INPUT:
                raise
            await _send(socket, Error.of(error))


async def _report(socket: WebSocket, connection: Connection, cursor: int) -> None:
    async for events in connection.events(cursor):
        for event in events:
            await _send(socket, event)


async def _send(socket: WebSocket, event: Event) -> None:
    await socket.send_text(event.model_dump_json())
