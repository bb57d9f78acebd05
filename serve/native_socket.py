"""The native protocol over a WebSocket: JSON messages and binary frames in, JSON events out."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, WebSocket

from ..speech.contract import decode_frames
from ..speech.errors import AuricleError
from ..speech.events import Error, Event, ReplyClear
from ..speech.messages import Open, Resume, parse_control, parse_message
from .talk import Earpiece, Talk, require_voice
from .transport import HANDSHAKE_S, App, accepted, check_size, listen, race, receive

router = APIRouter()


@router.websocket("/v1/sessions")
async def session_socket(socket: WebSocket, app: App) -> None:
    async def send(event: Event) -> None:
        await socket.send_text(event.model_dump_json())

    async def handle(message: str | bytes) -> None:
        if isinstance(message, bytes):
            await connection.send(decode_frames(message))
        else:
            await connection.flush(parse_control(message))

    async def report() -> None:
        async for events in connection.events(cursor):
            for event in events:
                await send(event)
                if talk:
                    await talk.observe(event)

    async with accepted(socket, "auricle", lambda error: send(Error.of(error, fatal=True))):
        match await _first_message(socket):
            case Open() as request:
                if request.reply_rate_hz:
                    require_voice(app)
                cursor, connection = 0, await app.open(request)
            case Resume(session_id=session_id, token=token, cursor=cursor):
                connection = await app.attach(session_id, token, resume_from=cursor)
        talk = None
        try:
            if rate_hz := connection.opened.reply_rate_hz:
                talk = Talk(app, connection, Earpiece(rate_hz, socket.send_bytes, lambda: send(ReplyClear())))
                talk.recall(event for event in await connection.dialogue() if event.cursor <= cursor)
            await send(connection.opened)
            connection.on_ack = send
            await race(listen(socket, handle, lambda error: send(Error.of(error))), report())
        finally:
            if talk:
                talk.stop()
            connection.disconnect()


async def _first_message(socket: WebSocket) -> Open | Resume:
    with suppress(TimeoutError):
        message = await asyncio.wait_for(receive(socket), HANDSHAKE_S)
        check_size(len(message))
        if isinstance(message, str) and isinstance(request := parse_message(message), Open | Resume):
            return request
    raise AuricleError("bad_message", f"Begin with session.open or session.resume, within {HANDSHAKE_S} s.")
