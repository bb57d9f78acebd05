"""OpenAI's file transcription and model list."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from ...actors.connection import Connection
from ...speech.errors import AuricleError
from ...speech.events import Final
from ...speech.files.reader import AudioFile
from ...speech.files.transcript import FileTranscript
from ...speech.messages import Close, Open
from ...speech.models import explained
from ...speech.profiles import TranscriptionProfile, transcription_changes
from ...speech.text.words import join_texts, separator_after
from ..errors import OPENAI_ERRORS, openai_error
from ..transport import (
    BINARY,
    SSE,
    App,
    Backend,
    Foreign,
    answers_in,
    body_of,
    disconnected,
    event_stream,
    limited,
    race,
)
from ..vendor import profile_for_model
from .responses import json_response, verbose_response

ALIASES = (
    "whisper-1",
    "gpt-4o-transcribe",
    "gpt-4o-mini-transcribe",
    "gpt-realtime-whisper",
    "gpt-live-transcribe",
)
MEDIA_TYPES = {"srt": "text/plain", "vtt": "text/vtt"}
router = APIRouter(prefix="/v1", tags=["openai"], responses=OPENAI_ERRORS)


class Options(Foreign):
    model: str | None = None
    language: str | None = None
    languages: list[str] = Field(default_factory=list)
    prompt: str | None = None
    keywords: list[str] = Field(default_factory=list)
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    timestamp_granularities: tuple[Literal["word", "segment"], ...] = ("segment",)
    stream: bool = False


@router.get("/models")
async def list_models(app: App) -> dict[str, Any]:
    profiles = [profile.name for profile in app.library if isinstance(profile, TranscriptionProfile)]
    return {"object": "list", "data": [await read_model(name) for name in (*profiles, *ALIASES)]}


@router.get("/models/{name:path}")
async def read_model(name: str) -> dict[str, Any]:
    """Every name is served: a profile's by that profile, any other by the default."""
    return {"id": name, "object": "model", "created": 0, "owned_by": "auricle"}


_FORM = {
    "type": "object",
    "properties": {"file": BINARY} | Options.model_json_schema()["properties"],
    "required": ["file"],
}


@router.post(
    "/audio/transcriptions",
    openapi_extra=body_of("multipart/form-data", _FORM),
    responses=answers_in(SSE, *MEDIA_TYPES.values()),
)
async def transcribe_upload(request: Request, app: App) -> Response:
    """A multipart form, as OpenAI's endpoint takes."""
    async with AsyncExitStack() as resources:
        form = await _read_form(request, app)
        resources.push_async_callback(form.close)
        options, upload = _read_options(form), form.get("file")
        if not isinstance(upload, UploadFile):
            raise AuricleError("missing_required_parameter", "The multipart form has no file named file.")
        audio = await asyncio.to_thread(AudioFile, upload.file)
        max_ms = app.settings.max_upload_hours * 3_600_000
        _check_duration(audio.duration_ms or 0, max_ms)
        connection = await app.open(_session_for(audio, options, app), is_upload=True)
        resources.callback(connection.abort)
        transcript = FileTranscript(audio.damage)
        coming = await resources.enter_async_context(aclosing(_finals(audio, max_ms, connection, transcript)))
        if options.stream and options.model != "whisper-1":
            return event_stream(_deltas(coming, transcript, resources.pop_all()))
        finals: list[Final] = []

        async def gather() -> None:
            finals.extend([final async for final in coming])

        await race(gather(), disconnected(request))
    return await asyncio.to_thread(_respond, finals, transcript, options)


async def _read_form(request: Request, app: Backend) -> FormData:
    try:  # The file goes to disk as it comes.
        return await limited(request, app.settings.max_upload_mb << 20).form(max_files=8)
    except HTTPException as error:
        raise AuricleError("bad_message", f"The multipart form cannot be read: {error.detail}") from None


def _read_options(form: FormData) -> Options:
    lists = ("languages", "keywords", "timestamp_granularities")
    fields = {name.removesuffix("[]"): form.getlist(name) for name in form if form[name] != ""}
    with explained("invalid_value"):
        return Options.model_validate({name: v if name in lists else v[-1] for name, v in fields.items()})


def _session_for(audio: AudioFile, options: Options, app: Backend) -> Open:
    profile = profile_for_model(app.library, options.model) or "recording-v1"
    changes = transcription_changes([options.language, *options.languages], options.prompt, options.keywords)
    changes |= {
        "partials": False,
        "early": False,
        "word_timestamps": options.response_format not in ("json", "text"),
    }
    names = {"vad_profile": "recording-v1", "transcription_profile": profile}
    return Open(contract=audio.contract.model_copy(update=names), transcription=changes, gate=False)


def _check_duration(ms: float, max_ms: float) -> None:
    if ms > max_ms:
        raise AuricleError("too_large", f"The limit for one upload is {max_ms / 3_600_000:g} hours of audio.")


async def _finals(
    audio: AudioFile, max_ms: float, connection: Connection, transcript: FileTranscript
) -> AsyncGenerator[Final]:
    async def send() -> None:
        chunks = audio.chunks()
        try:
            while chunk := await asyncio.to_thread(next, chunks, None):
                _check_duration(chunk[0], max_ms)  # A header may have no duration, or a false one.
                await connection.send_audio(chunk[1], capture_ts_ms=chunk[0])
            await connection.flush(Close())
        except Exception:
            connection.abort()
            raise

    sender = asyncio.create_task(send())
    try:
        async for events in connection.events():
            for final in transcript.finals(events):
                yield final
        await sender
    finally:
        sender.cancel()


async def _deltas(
    finals: AsyncIterator[Final], transcript: FileTranscript, resources: AsyncExitStack
) -> AsyncIterator[str]:
    texts = [""]
    async with resources:
        try:
            async for final in finals:
                yield _sse(
                    {"type": "transcript.text.delta", "delta": separator_after(texts[-1]) + final.text}
                )
                texts.append(final.text)
            yield _sse(
                {"type": "transcript.text.done", "text": join_texts(texts), "damage": transcript.damage}
            )
        except AuricleError as error:
            yield _sse({"type": "error", "error": openai_error(error)})
    yield "data: [DONE]\n\n"


def _sse(event: dict[str, Any]) -> str:
    return f"data: {json.dumps(event)}\n\n"


def _respond(finals: list[Final], transcript: FileTranscript, options: Options) -> Response:
    headers = {"Auricle-Damage": json.dumps(transcript.damage[:5])} if transcript.damage else None
    match options.response_format:
        case "json":
            return JSONResponse(json_response(finals, transcript), headers=headers)
        case "verbose_json":
            return JSONResponse(
                verbose_response(finals, transcript, options.timestamp_granularities), headers=headers
            )
        case "text":
            return Response(join_texts(final.text for final in finals) + "\n", 200, headers, "text/plain")
        case subtitles:
            return Response(
                "".join(transcript.render(finals, subtitles)), 200, headers, MEDIA_TYPES[subtitles]
            )
