"""Twilio Media Streams."""

import asyncio
import base64
from functools import partial
from typing import Literal

from fastapi import APIRouter, WebSocket
from pydantic import Base64Bytes, Field

from ...actors.connection import Connection
from ...speech.audio.codecs import encode_mulaw
from ...speech.contract import MAX_CAPTURE_MS, Contract
from ...speech.errors import AuricleError
from ...speech.logs import log
from ...speech.messages import Dtmf, Expect, Open
from ...speech.models import explained
from ...speech.profiles import transcription_changes
from ..talk import Earpiece
from ..transport import HANDSHAKE_S, App, Foreign, accepted, check_size, receive
from ..vendor import comma_list, first_expectation
from .calls import hold_call
from .signature import PATH

router = APIRouter()


class MediaFormat(Foreign):
    encoding: Literal["audio/x-mulaw"] = "audio/x-mulaw"
    sampleRate: Literal[8_000] = 8_000
    channels: Literal[1] = 1


class Start(Foreign):
    callSid: str = Field(max_length=100)
    streamSid: str = Field(max_length=100)
    tracks: tuple[Literal["inbound", "outbound"], ...] = ("inbound",)
    customParameters: dict[str, str] = Field(default_factory=dict)
    mediaFormat: MediaFormat = Field(default_factory=MediaFormat)

    def to_open(self) -> Open:
        given = self.customParameters.get
        hotwords = comma_list(given("hotwords", ""))
        with explained("bad_message"):
            return Open(
                contract=Contract(
                    codec="mulaw",
                    sample_rate_hz=8_000,
                    vad_profile=given("vad_profile"),
                    transcription_profile=given("transcription_profile"),
                ),
                transcription=transcription_changes([given("language")], given("prompt"), hotwords),
                tracks=tuple(given(f"{track}_speaker", track) for track in self.tracks),
                call_id=self.callSid,
                reply_rate_hz=8_000 if given("reply", "").lower() == "true" else None,
            )

    def track_number(self, track: str) -> int:
        if (name := track.removesuffix("_track")) not in self.tracks:
            raise AuricleError("bad_message", f"The stream has no track {name!r}.")
        return self.tracks.index(name)


class Media(Foreign):
    track: str = "inbound"
    timestamp: int | None = Field(default=None, ge=0, le=MAX_CAPTURE_MS)
    payload: Base64Bytes


class Key(Foreign):
    track: str = "inbound"
    digit: str


class Message(Foreign):
    event: str
    start: Start | None = None
    media: Media | None = None
    dtmf: Key | None = None


@router.websocket(PATH)
async def media_stream(socket: WebSocket, app: App) -> None:
    async with accepted(socket, None, _log):
        start = await _await_start(socket)
        expect = first_expectation(start.customParameters, "bad_message")
        connection = await app.relay(start.to_open(), (start.callSid, start.streamSid))
        earpiece = _earpiece(socket, start.streamSid) if connection.opened.reply_rate_hz else None
        await hold_call(app, connection, partial(_listen, socket, start, connection, expect), earpiece)


def _earpiece(socket: WebSocket, stream_id: str) -> Earpiece:
    async def play(pcm: bytes) -> None:
        media = {"payload": base64.b64encode(encode_mulaw(pcm)).decode()}
        await socket.send_json({"event": "media", "streamSid": stream_id, "media": media})

    return Earpiece(8_000, play, lambda: socket.send_json({"event": "clear", "streamSid": stream_id}))


async def _await_start(socket: WebSocket) -> Start:
    try:
        async with asyncio.timeout(HANDSHAKE_S):
            while (message := await _read(socket)).event == "connected":
                pass
    except TimeoutError:
        raise AuricleError("bad_message", f"No start message came within {HANDSHAKE_S} s.") from None
    if message.start is None:
        raise AuricleError("bad_message", "A stream begins with a start message.")
    return message.start


async def _listen(socket: WebSocket, start: Start, connection: Connection, expect: Expect | None) -> None:
    if expect:
        await connection.flush(expect)
    while (message := await _read(socket)).event != "stop":
        if media := message.media:
            await connection.send_audio(media.payload, start.track_number(media.track), media.timestamp)
        elif key := message.dtmf:
            with explained("bad_message"):
                pressed = Dtmf(digit=key.digit, track=start.track_number(key.track))
            await connection.flush(pressed)


async def _read(socket: WebSocket) -> Message:
    message = await receive(socket)
    check_size(len(message))
    with explained("bad_message"):
        return Message.model_validate_json(message)


async def _log(error: AuricleError) -> None:
    """The protocol has no error message: Twilio sees only the close code."""
    log("warning", "twilio.closed", cause=error.message)
