"""The native protocol over plain HTTP: POSTs in, server-sent events out."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse

from ..actors.connection import Connection
from ..speech.contract import Frame, decode_frames
from ..speech.errors import AuricleError
from ..speech.events import Ack, AnyEvent, AudioStats, Error, Opened
from ..speech.messages import MAX_CURSOR, Control, Open, parse_control
from ..speech.models import explained
from .transport import BINARY, SSE, App, answers_in, body_of, event_stream, json_body, limited

router = APIRouter(prefix="/v1/sessions", tags=["sessions"])


async def _token(
    header: Annotated[str, Header(alias="Auricle-Session-Token")] = "",
    query: Annotated[str, Query(alias="token", description="For EventSource, which has no headers.")] = "",
) -> str:
    return header or query


Token = Annotated[str, Depends(_token)]
Cursor = Annotated[int, Query(ge=0, lt=MAX_CURSOR, description="That of the last event received.")]


async def _attached(session_id: str, token: Token, app: App) -> Connection:
    return await app.attach(session_id, token)


Attached = Annotated[Connection, Depends(_attached)]


@router.post("", status_code=201, openapi_extra=json_body(Open))
async def open_session(request: Request, app: App) -> Opened:
    """The body is a `session.open` message."""
    with explained("bad_message"):
        message = Open.model_validate_json(await limited(request).body())
    if message.reply_rate_hz:
        raise AuricleError("unsupported", "Replies need the WebSocket. Over HTTP, use /chat/completions.")
    return (await app.open(message)).opened


@router.post("/{session_id}/resume")
async def resume_session(session_id: str, token: Token, app: App, cursor: Cursor = 0) -> Opened:
    """Begins the next epoch, which ends every stream and refuses every frame of earlier ones."""
    return (await app.attach(session_id, token, resume_from=cursor)).opened


@router.post("/{session_id}/frames", openapi_extra=body_of("application/octet-stream", BINARY))
async def send_frames(request: Request, connection: Attached) -> Ack:
    """The body is one frame or several."""
    try:
        await connection.send(_of_epoch(await limited(request).body(), connection))
    finally:
        await connection.flush()
    return connection.ack


@router.post("/{session_id}/messages", openapi_extra=json_body(Control))
async def send_message(request: Request, connection: Attached, epoch: int | None = None) -> Ack:
    """The body is a control message, such as `turn.commit` or `session.close`."""
    if epoch is not None:
        _check_epoch(epoch, connection)
    await connection.flush(parse_control(await limited(request).body()))
    return connection.ack


@router.get("/{session_id}/events", response_class=StreamingResponse, responses=answers_in(SSE))
async def stream_events(
    connection: Attached, cursor: Cursor = 0, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> StreamingResponse:
    return event_stream(as_sse(connection.events(max(cursor, last_event_id), is_socket=False)))


@router.get("/{session_id}/stats")
async def read_stats(connection: Attached) -> dict[str, AudioStats]:
    """The normalizer's and the sequencer's figures for each track."""
    return await connection.stats()


async def as_sse(batches: AsyncIterator[list[AnyEvent]]) -> AsyncIterator[str]:
    yield ": open\n\n"  # Makes proxies pass the headers on.
    try:
        async for events in batches:
            yield "".join(f"id: {e.cursor}\ndata: {e.model_dump_json()}\n\n" for e in events) or ": alive\n\n"
    except AuricleError as error:
        yield f"data: {Error.of(error, fatal=True).model_dump_json()}\n\n"


def _of_epoch(body: bytes, connection: Connection) -> Iterator[Frame]:
    for frame in decode_frames(body):
        _check_epoch(frame.stream_epoch, connection)
        yield frame


def _check_epoch(epoch: int, connection: Connection) -> None:
    if epoch != (current := connection.opened.epoch):
        raise AuricleError("fenced", f"The request is of epoch {epoch}, but the session is in {current}.")
