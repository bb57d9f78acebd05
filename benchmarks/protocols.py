"""The least client for each live protocol. Each is given 8 kHz mu-law, and yields the finals."""

import asyncio
import base64
import hmac
import json
import struct
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import httpx
from websockets.asyncio.client import ClientConnection, connect

from auricle import client
from auricle.speech.audio.codecs import decode_samples
from auricle.speech.clips.clip import to_pcm

from .server import Server

MULAW = client.Contract(codec="mulaw", sample_rate_hz=8_000)
FRAME_BYTES, FRAME_S = 160, 0.02


@dataclass(frozen=True)
class Line:
    send: Callable[[bytes], Awaitable[None]]
    finals: AsyncIterator[str]


async def play(line: Line, audio: bytes, speed: float = 1) -> None:
    await pace(line.send, audio, speed)


async def pace(send: Callable[[bytes], Awaitable[None]], audio: bytes, speed: float = 1) -> None:
    began = time.monotonic()
    for number, start in enumerate(range(0, len(audio), FRAME_BYTES), 1):
        await asyncio.sleep(began + number * FRAME_S / speed - time.monotonic())
        await send(audio[start : start + FRAME_BYTES])


@asynccontextmanager
async def native(server: Server) -> AsyncIterator[Line]:
    async with client.connect(server.url, MULAW, api_key=server.key) as session:
        yield Line(session.send, (e.text async for e in session if isinstance(e, client.events.Final)))


@asynccontextmanager
async def realtime(server: Server, first: Mapping[str, Any] | None = None) -> AsyncIterator[Line]:
    async with open_socket(server, "/v1/realtime") as socket:

        async def send(audio: bytes) -> None:
            await socket.send(json.dumps({"type": "input_audio_buffer.append", "audio": encoded(audio)}))

        session = {"audio": {"input": {"format": {"type": "audio/pcmu"}}}}
        await socket.send(json.dumps({"type": "session.update", "session": session}))
        if first:
            await socket.send(json.dumps(first))
        yield Line(send, (m["transcript"] async for m in _json(socket) if m["type"].endswith(".completed")))


@asynccontextmanager
async def deepgram(server: Server, parameters: Mapping[str, str] | None = None) -> AsyncIterator[Line]:
    async with open_socket(
        server,
        f"/v1/listen?encoding=mulaw&sample_rate=8000&interim_results=true&{urlencode(parameters or {})}",
    ) as socket:
        finals = (m["channel"]["alternatives"][0] async for m in _json(socket) if m.get("is_final"))
        yield Line(socket.send, (final["transcript"] async for final in finals))


@asynccontextmanager
async def twilio(server: Server, parameters: Mapping[str, str] | None = None) -> AsyncIterator[Line]:
    call_id = f"CA{uuid.uuid4().hex}"
    async with open_socket(server, "/v1/twilio", twilio_headers(server)) as socket:

        async def send(audio: bytes) -> None:
            await socket.send(json.dumps({"event": "media", "media": {"payload": encoded(audio)}}))

        start = {"callSid": call_id, "streamSid": "MZ", "customParameters": parameters or {}}
        await socket.send(json.dumps({"event": "start", "start": start}))
        yield Line(send, _call_finals(server, call_id))


@asynccontextmanager
async def audiosocket(server: Server) -> AsyncIterator[Line]:
    call_id = uuid.uuid4()
    _, writer = await asyncio.open_connection("127.0.0.1", server.settings["audiosocket_port"])

    async def send(audio: bytes) -> None:
        writer.write(audiosocket_frame(0x10, to_pcm(decode_samples(audio, MULAW))))

    writer.write(audiosocket_frame(0x01, call_id.bytes))
    try:
        yield Line(send, _call_finals(server, str(call_id)))
    finally:
        writer.close()


PROTOCOLS = (native, realtime, deepgram, twilio, audiosocket)


def open_socket(
    server: Server, path: str, headers: Mapping[str, str] | None = None, **options: Any
) -> connect:
    headers = server.authorization if headers is None else headers
    options.setdefault("open_timeout", 60)  # The server may have to start an actor first.
    return connect(
        server.url.replace("http", "ws") + path, additional_headers=headers, compression=None, **options
    )


def twilio_headers(server: Server) -> dict[str, str]:
    url = f"wss://127.0.0.1:{server.port}/v1/twilio".encode()
    return {
        "X-Twilio-Signature": encoded(hmac.digest(server.settings["twilio_auth_token"].encode(), url, "sha1"))
    }


def audiosocket_frame(type: int, payload: bytes = b"") -> bytes:
    return struct.pack(">BH", type, len(payload)) + payload


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


async def call_events(server: Server, call_id: str) -> AsyncIterator[dict[str, Any]]:
    async with (
        httpx.AsyncClient(headers=server.authorization, timeout=60) as http,
        http.stream("GET", f"{server.url}/v1/calls/{call_id}/events") as response,
    ):
        async for line in response.aiter_lines():
            if line.startswith("data:"):
                yield json.loads(line[5:])


def _call_finals(server: Server, call_id: str) -> AsyncIterator[str]:
    return (e["text"] async for e in call_events(server, call_id) if e["type"] == "transcript.final")


def _json(socket: ClientConnection) -> AsyncIterator[dict[str, Any]]:
    return (json.loads(message) async for message in socket)
