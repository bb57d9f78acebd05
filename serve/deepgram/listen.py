"""Deepgram's live WebSocket."""

import asyncio
import hashlib
import json
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, WebSocket

from ...actors.connection import Connection
from ...speech import events
from ...speech.audio.mismatch import CONTAINERS
from ...speech.errors import AuricleError
from ...speech.files.live import LiveDecoder
from ...speech.messages import Close, Commit, Configure, Expect, KeepAlive
from ...speech.models import explained
from ...speech.profiles.choice import SERVER_DEFAULT
from ..errors import error_response
from ..transport import App, Foreign, accepted, listen, race
from ..vendor import first_expectation
from .query import Query
from .results import Channel, Message, error_message

MAX_MESSAGE_BYTES = 15 << 20  # Some clients send a whole file as one message.
DECODE_BYTES = 8_192  # Bounds what one step can unpack to.
UNDECODABLE = "DATA-0000"
VERSION = version("auricle")
CONTROLS = {"KeepAlive": KeepAlive, "Finalize": Commit, "CloseStream": Close}
router = APIRouter()


class ClientMessage(Foreign):
    type: Literal["KeepAlive", "Finalize", "CloseStream", "turn.expect"]


@router.websocket("/v1/listen")
async def live(socket: WebSocket, app: App) -> None:
    try:
        query = Query.read(socket.query_params)
        request = query.to_open(app.library)
        expect = first_expectation(socket.query_params, "INVALID_QUERY_PARAMETER")
        connection = await app.relay(request)
    except AuricleError as error:
        await socket.send_denial_response(error_response(error, socket.scope["path"]))
        return
    stream = _Stream(socket, connection, query, request.tracks)
    try:
        async with accepted(socket, "token", stream.refuse):
            await stream.run(expect)
    finally:
        stream.close()


class _Stream:
    def __init__(
        self, socket: WebSocket, connection: Connection, query: Query, tracks: tuple[str, ...]
    ) -> None:
        self._socket, self._connection, self._query = socket, connection, query
        self._id = str(uuid.UUID(connection.opened.session_id))
        self._created = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        profile = connection.opened.contract.transcription_profile or ""
        metadata = {
            "request_id": self._id,
            "model_uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, profile)),
            "model_info": {"name": profile, "version": VERSION, "arch": "auricle"},
        }
        self._channels = {name: Channel(query, n, len(tracks), metadata) for n, name in enumerate(tracks)}
        self._format = connection.opened.contract.audio
        self._decoder: LiveDecoder | None = None
        self._has_audio = False
        self._hash = hashlib.sha256()

    async def run(self, expect: Expect | None) -> None:
        if expect:
            await self._connection.flush(expect)
        self._connection.on_ack = lambda _: self._end_utterances()
        await race(
            listen(self._socket, self._handle, self._refuse_message, MAX_MESSAGE_BYTES), self._report()
        )

    def close(self) -> None:
        self._connection.hang_up()
        if self._decoder:
            self._decoder.close()

    async def refuse(self, error: AuricleError) -> None:
        await self._send([error_message(error.code, error.message)])

    async def _refuse_message(self, error: AuricleError) -> None:
        if error.code == UNDECODABLE:
            raise error
        await self.refuse(error)

    async def _handle(self, message: str | bytes) -> None:
        if message and isinstance(message, bytes):
            await self._take_audio(message)
            return
        with explained("SchemaError"):
            type = ClientMessage.model_validate_json(message).type if message != b"" else "CloseStream"
            control = Expect.model_validate_json(message) if type == "turn.expect" else CONTROLS[type]()
        if type == "CloseStream" and self._decoder:
            await self._decode(self._decoder, b"")
        await self._connection.flush(control)

    async def _take_audio(self, data: bytes) -> None:
        self._hash.update(data)
        # Clients commonly stream a WAV file under encoding=linear16.
        if not self._has_audio and (not self._query.is_raw or data[:4] in CONTAINERS):
            self._decoder = await asyncio.to_thread(LiveDecoder)
        self._has_audio = True
        if self._decoder is None:
            await self._connection.send_audio(data)
            return
        for start in range(0, len(data), DECODE_BYTES):
            await self._decode(self._decoder, data[start : start + DECODE_BYTES])

    async def _decode(self, decoder: LiveDecoder, data: bytes) -> None:
        try:
            chunks = await asyncio.to_thread(decoder.feed, data)
        except AuricleError as error:
            raise AuricleError(UNDECODABLE, f"{error} Raw audio needs encoding and sample_rate.") from None
        if decoder.format and decoder.format != self._format:
            self._format = decoder.format
            # Only now is it known whether this is a call, which has a default profile of its own.
            await self._connection.configure(
                Configure(audio=self._format, vad_profile=SERVER_DEFAULT, vad=self._query.vad_changes)
            )
            for channel in self._channels.values():
                channel.position[1] = min(len(self._channels), self._format.channels)
        for start_ms, audio in chunks:
            await self._connection.send_audio(audio, capture_ts_ms=start_ms)

    async def _report(self) -> None:
        async for batch in self._connection.events():
            for event in batch:
                match event:
                    case events.ItemEvent() | events.EmptyCommit():
                        await self._send(self._channels[event.track].translate(event))
                    case events.Error(fatal=True):
                        raise AuricleError(UNDECODABLE, event.message)
                    case events.Error():
                        await self._send([error_message(event.code, event.message, "Warning")])
                    case events.Closed():
                        await self._send([self._summary(event)])

    async def _end_utterances(self) -> None:
        for channel in self._channels.values():
            await self._send(channel.utterance_end(self._connection.sent_ms))

    def _summary(self, closed: events.Closed) -> Message:
        return {
            "type": "Metadata",
            "transaction_key": "deprecated",
            "request_id": self._id,
            "sha256": self._hash.hexdigest(),
            "created": self._created,
            "duration": max(stats.audio_ms for stats in closed.stats.values()) / 1000,
            "channels": min(len(self._channels), self._format.channels),
        }

    async def _send(self, messages: Iterable[Message]) -> None:
        for message in list(messages):  # All made before any wait, so that two tasks cannot interleave.
            await self._socket.send_text(json.dumps(message))
