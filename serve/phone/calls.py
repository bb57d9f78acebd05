"""Neither telephone protocol can carry text back, so applications follow a call's events here."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from fastapi.responses import StreamingResponse

from ...actors.calls import unwrap
from ...actors.connection import Connection
from ...speech.errors import AuricleError
from ...speech.events import AnyEvent, Error
from ...speech.messages import Expect
from ...speech.models import explained
from ...speech.resend import Repeats
from ..native_http import Cursor, as_sse
from ..talk import Earpiece, Talk
from ..transport import SSE, App, Backend, answers_in, event_stream, json_body, limited, race

RETRY_S = 0.2
router = APIRouter(prefix="/v1/calls", tags=["calls"])


@router.get("")
async def list_calls(app: App) -> list[str]:
    """The ids of calls that are going on or have just ended."""
    return await unwrap(app.directory.list_calls.remote(app.grant.owner))


@router.get("/{call_id}/events", response_class=StreamingResponse, responses=answers_in(SSE))
async def follow_call(
    call_id: str, app: App, cursor: Cursor = 0, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> StreamingResponse:
    """`call_id` is Twilio's CallSid or StreamSid, or AudioSocket's UUID."""
    return event_stream(as_sse(_follow(app, call_id, await _find(app, call_id), max(cursor, last_event_id))))


@router.post("/{call_id}/expect", status_code=204, openapi_extra=json_body(Expect))
async def expect_answer(call_id: str, request: Request, app: App) -> None:
    with explained("bad_message"):
        expectation = Expect.model_validate_json(await limited(request).body())
    # The numbers belong to the call's own connection.
    await (await _find(app, call_id)).flush(expectation.model_copy(update={"message_no": None}))


async def _find(app: Backend, call_id: str) -> Connection:
    """Waits while the call's own connection recovers its session."""
    session_id, token = await unwrap(app.directory.find_call.remote(call_id, app.grant.owner))
    for _ in range(round(app.settings.resume_window_s / RETRY_S)):
        try:
            return await app.attach(session_id, token)
        except AuricleError as error:
            if error.code != "interrupted":
                raise
        await asyncio.sleep(RETRY_S)
    raise AuricleError("session_lost", "The process that held the call has died.")


async def _follow(
    app: Backend, call_id: str, connection: Connection, cursor: int
) -> AsyncIterator[list[AnyEvent]]:
    repeats = Repeats()
    while True:
        try:
            async for events in connection.events(cursor, is_socket=False):
                yield [event for event in events if repeats.is_new(event)]
            return
        except AuricleError as error:
            if error.code != "interrupted":
                raise
        connection, cursor = await _find(app, call_id), 0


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
