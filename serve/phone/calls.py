"""Neither telephone protocol can carry text back, so applications follow a call's events here."""

from collections.abc import Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse

from ...actors.connection import Connection, unwrap
from ...speech.errors import AuricleError
from ...speech.events import Error
from ..native_http import Cursor, as_sse
from ..transport import App, event_stream, race

router = APIRouter(prefix="/v1/calls", tags=["calls"])


@router.get("")
async def list_calls(app: App) -> list[str]:
    """The ids of calls that are going on or have just ended."""
    return await unwrap(app.directory.list_calls.remote())


@router.get("/{call_id}/events", response_class=StreamingResponse)
async def follow_call(
    call_id: str, app: App, cursor: Cursor = 0, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> StreamingResponse:
    """`call_id` is Twilio's CallSid or StreamSid, or AudioSocket's UUID."""
    connection = await Connection.attach(
        app.directory, *await unwrap(app.directory.find_call.remote(call_id))
    )
    return event_stream(as_sse(connection, max(cursor, last_event_id)))


async def hold_call(connection: Connection, listening: Coroutine[Any, Any, None]) -> None:
    """Runs until the caller hangs up or the session ends. Reads the events, since nobody else need."""

    async def read_events() -> None:
        async for events in connection.events():
            for event in events:
                if isinstance(event, Error) and event.fatal:
                    raise AuricleError(event.code, event.message)

    try:
        await race(listening, read_events())
    finally:
        connection.hang_up()
