"""Chat completions that answer in audio: a custom LLM for Agora's agents, and an OpenAI chat stream."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.background import BackgroundTask

from ...speech.clips import Conversation, Pacer, Speech
from ...speech.clips.speech import SAMPLE_BYTES, duration_ms
from ...speech.errors import AuricleError
from ...speech.models import explained
from ...speech.settings import Settings
from ..errors import CHAT_PATHS, OPENAI_ERRORS, openai_error
from ..transport import SSE, App, Foreign, answers_in, event_stream, json_body, limited, race
from .completion import DONE, Completion, event

OPENAI_RATE_HZ = 24_000
CLIENT_GONE = 499
MAX_WRITE_MS = 1_000
router = APIRouter(tags=["audio out"], responses=OPENAI_ERRORS)


class AudioOptions(Foreign):
    voice: str | dict[Literal["id"], str] | None = None
    format: Literal["pcm16", "pcm", "wav"] | None = None


class StreamOptions(Foreign):
    include_usage: bool | None = None


class Chat(Foreign):
    model: str | None = Field(default=None, max_length=200)  # Every chunk repeats it.
    messages: list[dict[str, Any]] = Field(default_factory=list)
    modalities: list[str] | None = None
    audio: AudioOptions | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    turn_id: Any = None
    """Only Agora sends it."""

    @property
    def format(self) -> str | None:
        return self.audio.format if self.audio else None

    @property
    def wants_openai_pcm(self) -> bool:
        """Agora passes on whatever format it was configured with, and plays 16 kHz all the same."""
        return self.format == "pcm16" and self.turn_id is None

    @property
    def conversation(self) -> Conversation:
        voice = self.audio.voice if self.audio else None
        return Conversation(self.messages, voice.get("id") if isinstance(voice, dict) else voice)


async def complete_chat(request: Request, app: App) -> Response:
    """The agent's own audio with its transcript, from the clip library or the voice source."""
    with explained("invalid_value"):
        chat = Chat.model_validate_json(await limited(request).body())
    if chat.modalities and "audio" not in chat.modalities:
        raise AuricleError("invalid_value", 'The answer is audio, so modalities must include "audio".')
    if app.voice is None:
        raise AuricleError("no_clip", "The server has no voice: start it with --clips or --voice-source.")
    rate_hz = OPENAI_RATE_HZ if chat.wants_openai_pcm else app.settings.voice_rate_hz
    pieces = app.voice.reply(chat.conversation, rate_hz)
    answer = _streamed(chat, pieces, rate_hz, app.settings) if chat.stream else _whole(chat, pieces, rate_hz)
    return await _unless_client_leaves(request, answer)


for path in CHAT_PATHS:
    router.post(path, openapi_extra=json_body(Chat), responses=answers_in(SSE))(complete_chat)


async def _unless_client_leaves(request: Request, answer: Awaitable[Response]) -> Response:
    response = Response(status_code=CLIENT_GONE)

    async def respond() -> None:
        nonlocal response
        response = await answer

    async def watch() -> None:
        await request.receive()  # The body has been read, so only a disconnect can come.

    await race(respond(), watch())
    return response


async def _whole(chat: Chat, pieces: AsyncGenerator[Speech], rate_hz: int) -> Response:
    completion, pcm = Completion(chat.model or "auricle", rate_hz, accumulated=False), bytearray()
    async for piece in pieces:
        completion.add(piece)
        pcm += piece.pcm
    return await asyncio.to_thread(
        lambda: JSONResponse(completion.whole(bytes(pcm), as_wav=chat.format == "wav"))
    )


async def _streamed(chat: Chat, pieces: AsyncGenerator[Speech], rate_hz: int, settings: Settings) -> Response:
    first = await anext(pieces, None)  # Until there is audio, a failure can still be an HTTP status.
    completion = Completion(chat.model or "auricle", rate_hz, accumulated=chat.wants_openai_pcm)
    pacer = Pacer(settings.voice_lead_ms if settings.audio_realtime_pacing else math.inf)
    # At 24 kHz this is a multiple of 3, so the chunks' base64 has no padding and can be joined.
    size = rate_hz * settings.voice_chunk_ms // 1000 * SAMPLE_BYTES

    async def paced(pcm: bytes) -> AsyncIterator[str]:
        """All the chunks that are due go in one write, so a busy server catches up at less cost."""
        start = 0
        while start < len(pcm):
            count = 1 + int(min(pacer.overdue_ms, MAX_WRITE_MS) // settings.voice_chunk_ms)
            due, start = pcm[start : start + count * size], start + count * size
            await pacer.wait(duration_ms(len(due), rate_hz))
            yield "".join(completion.data_event(due[at : at + size]) for at in range(0, len(due), size))

    async def events() -> AsyncIterator[str]:
        piece, rest, failure = first, b"", None
        async with aclosing(pieces):
            try:
                while piece:
                    if said := completion.add(piece):
                        yield completion.audio_event(**said)
                    pcm = rest + piece.pcm
                    whole = len(pcm) - len(pcm) % size
                    async for chunks in paced(pcm[:whole]):
                        yield chunks
                    rest = pcm[whole:]
                    piece = await anext(pieces, None)
            except AuricleError as error:
                failure = error
        async for chunks in paced(rest):
            yield chunks
        if failure:
            yield event({"error": openai_error(failure)})
        else:
            usage = bool(chat.stream_options and chat.stream_options.include_usage)
            yield "".join(completion.closing_events(usage=usage))
        yield DONE

    async def close() -> None:
        """Starlette abandons the events of a client that has gone, possibly before the first."""
        await pieces.aclose()

    response = event_stream(events())
    response.background = BackgroundTask(close)
    return response
