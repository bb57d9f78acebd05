"""Neither telephone protocol can carry text back, so applications follow a call's events here."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse

from ...actors.connection import Connection, unwrap
from ...speech.errors import AuricleError
from ...speech.events import Error
from ...speech.messages import Expect
from ..native_http import Cursor, as_sse
from ..talk import Earpiece, Talk
from ..transport import App, Backend, event_stream, race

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
    return event_stream(as_sse(await _find(app, call_id), max(cursor, last_event_id)))


@router.post("/{call_id}/expect", status_code=204)
async def expect_answer(call_id: str, expectation: Expect, app: App) -> None:
    await (await _find(app, call_id)).flush(expectation)


async def _find(app: Backend, call_id: str) -> Connection:
    return await Connection.attach(app.directory, *await unwrap(app.directory.find_call.remote(call_id)))


async def hold_call(
    app: Backend,
    connection: Connection,
    listening: Callable[[], Coroutine[Any, Any, None]],
    earpiece: Earpiece | None,
) -> None:
    """Runs until the caller hangs up or the session ends. Reads the events, since nobody else need."""

    async def read_events() -> None:
        async for events in connection.events():
            for event in events:
                if isinstance(event, Error) and event.fatal:
                    raise AuricleError(event.code, event.message)
                if talk:
                    await talk.observe(event)

    talk = None
    try:
        talk = earpiece and Talk(app, connection, earpiece)
        await race(listening(), read_events())
    finally:
        if talk:
            talk.stop()
        connection.hang_up()
