"""OpenAI Realtime transcription, and the client secrets that let a browser use it."""

import base64
import json
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, WebSocket
from pydantic import Field, TypeAdapter

from ...actors.connection import Connection
from ...speech import events
from ...speech.contract import Contract
from ...speech.errors import AuricleError
from ...speech.messages import Clear, Commit, Expect, Open
from ...speech.models import explained
from ...speech.profiles.choice import Choice, Steering
from ..credentials import SESSION_TERMS, issue_secret
from ..errors import OPENAI_ERRORS, openai_error
from ..transport import App, Backend, Foreign, accepted, json_body, limited, listen, race
from .config import FORMATS, Input
from .items import Items, Message

MAX_APPEND_BYTES = 15 << 20
CONTRACT = Contract(**FORMATS["audio/pcm"].model_dump(), frame_duration_ms=100)
_JSON_OBJECT = TypeAdapter(Message)
router = APIRouter(prefix="/v1/realtime", tags=["openai"], responses=OPENAI_ERRORS)


class ClientEvent(Foreign):
    type: str = Field(max_length=100)
    event_id: str | None = Field(default=None, max_length=512)
    session: Any = None
    audio: str | None = None


class Expiry(Foreign):
    seconds: int = Field(default=600, ge=10, le=7_200)


class SecretRequest(Foreign):
    expires_after: Expiry = Field(default_factory=Expiry)
    session: dict[str, Any] = Field(default_factory=dict)


@router.post("/client_secrets", openapi_extra=json_body(SecretRequest))
async def create_client_secret(request: Request, app: App) -> Message:
    with explained("invalid_value"):
        wanted = SecretRequest.model_validate_json(await limited(request).body() or "{}")
    secret, session = _issue(app, wanted.session, wanted.expires_after, beta=False)
    return secret | {"session": session}


@router.post("/transcription_sessions", openapi_extra=json_body(Message))
async def create_beta_secret(request: Request, app: App) -> Message:
    with explained("invalid_value"):
        wanted = _JSON_OBJECT.validate_json(await limited(request).body() or "{}")
    secret, session = _issue(app, wanted, Expiry(), beta=True)
    return session | {"client_secret": secret}


def _issue(app: Backend, session: Message, expiry: Expiry, *, beta: bool) -> tuple[Message, Message]:
    """A client secret, and the session that it opens."""
    config, expires_at = Input().updated(session), int(time.time()) + expiry.seconds
    changes = config.to_configure(app.library)
    profiles = (
        Choice(sample_rate_hz=0).updated(changes).profiles(app.library, Steering())
    )  # Refuses bad values.
    secret = {"value": issue_secret(app.grant.secret, expires_at, config.as_given), "expires_at": expires_at}
    return secret, config.describe(profiles.vad, beta=beta) | {"id": f"sess_{secrets.token_hex(16)}"}


@router.websocket("")
async def realtime(socket: WebSocket, app: App, model: str | None = None) -> None:
    async with accepted(socket, "realtime", partial(_refuse, socket)):
        config = Input.model_validate(socket.scope.get(SESSION_TERMS) or {"transcription": {"model": model}})
        connection = await app.relay(Open(contract=CONTRACT))
        try:
            await _Realtime(socket, app, connection).run(config)
        finally:
            connection.hang_up()


class _Realtime:
    def __init__(self, socket: WebSocket, app: Backend, connection: Connection) -> None:
        self._socket, self._app, self._connection = socket, app, connection
        offers = socket.headers.get("openai-beta", ""), *socket.scope["subprotocols"]
        self._beta = "realtime=v1" in offers[0] or "openai-beta.realtime-v1" in offers
        self._items = Items(beta=self._beta)
        self._config = Input()
        self._buffer_has_audio = False
        self._event_id: str | None = None

    async def run(self, config: Input) -> None:
        await self._configure(config, "created", beta=self._beta)
        await race(
            listen(self._socket, self._handle, self._refuse_event, MAX_APPEND_BYTES + 1_024), self._report()
        )

    async def _refuse_event(self, error: AuricleError) -> None:
        await _refuse(self._socket, error, self._event_id)

    async def _handle(self, message: str | bytes) -> None:
        self._event_id = None
        with explained("invalid_event"):
            event = ClientEvent.model_validate_json(message)
        self._event_id = event.event_id
        match event.type:
            case "input_audio_buffer.append":
                audio = _decode(event.audio)
                self._buffer_has_audio |= bool(audio)
                await self._connection.send_audio(audio)
            case "input_audio_buffer.commit":
                if not self._buffer_has_audio:
                    raise AuricleError("input_audio_buffer_commit_empty", "The audio buffer is empty.")
                self._buffer_has_audio = False
                await self._connection.flush(Commit())
            case "input_audio_buffer.clear":
                self._buffer_has_audio = False
                await self._connection.flush(Clear())
            case "turn.expect":
                fields = _JSON_OBJECT.validate_json(message)
                fields.pop("event_id", None)
                with explained("invalid_value"):
                    expect = Expect.model_validate(fields)
                await self._connection.flush(expect)
            case "session.update" | "transcription_session.update":
                beta = event.type != "session.update"
                await self._configure(self._config.updated(event.session), "updated", beta=beta)
            case other:
                raise AuricleError("invalid_event", f"A transcription session has no event {other!r}.")

    async def _configure(self, config: Input, verb: str, *, beta: bool) -> None:
        profiles = await self._connection.configure(config.to_configure(self._app.library))
        self._config, self._items.manual = config, config.detection is None
        session = config.describe(profiles.vad, beta=beta) | {
            "id": f"sess_{self._connection.opened.session_id}",
            "vad_profile": profiles.vad.name,
            "transcription_profile": profiles.transcription.name,
        }
        await _send(self._socket, [{"type": f"{'transcription_' * beta}session.{verb}", "session": session}])

    async def _report(self) -> None:
        async for batch in self._connection.events():
            for event in batch:
                match event:
                    case events.Error(fatal=True):
                        await _refuse(self._socket, AuricleError(event.code, event.message))
                    case events.Error():  # As an error, a mere suspicion would end some clients' sessions.
                        await _send(
                            self._socket,
                            [{"type": "auricle.warning", "code": event.code, "message": event.message}],
                        )
                    case _:
                        await _send(self._socket, self._items.translate(event))


def _decode(audio: str | None) -> bytes:
    if audio is not None:
        with suppress(ValueError):
            return base64.b64decode(audio, validate=True)
    raise AuricleError("invalid_value", "audio must be a base64 string.")


async def _send(socket: WebSocket, messages: Iterable[Message]) -> None:
    for message in messages:
        await socket.send_text(json.dumps({"event_id": f"event_{secrets.token_hex(10)}"} | message))


async def _refuse(socket: WebSocket, error: AuricleError, event_id: str | None = None) -> None:
    await _send(socket, [{"type": "error", "error": openai_error(error) | {"event_id": event_id}}])
