"""The ingress: every protocol's adapter behind access control."""

import asyncio
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from ray import serve
from ray.serve.handle import DeploymentHandle
from starlette.requests import ClientDisconnect

from ..speech.errors import AuricleError
from ..speech.logs import start_logging
from ..speech.profiles import Library
from ..speech.settings import Settings
from . import admin, commits, native_http, native_socket, operations
from .access import AccessControl
from .deepgram import listen as deepgram
from .errors import ERRORS, error_response
from .openai import realtime, uploads
from .phone import audiosocket, calls, twilio
from .transport import Backend
from .voice import chat
from .voice.voice import Voice

CONSOLE = Path(__file__).parent / "console"


def build_api(backend: Backend) -> FastAPI:
    api = FastAPI(title="Auricle", version=version("auricle"), redoc_url=None, responses=ERRORS)
    api.state.backend, settings = backend, backend.settings
    for adapter in (
        native_socket,
        native_http,
        realtime,
        uploads,
        deepgram,
        twilio,
        calls,
        commits,
        chat,
        operations,
        admin,
    ):
        api.include_router(adapter.router)

    api.mount("/console", StaticFiles(directory=CONSOLE))

    @api.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(CONSOLE / "index.html")

    @api.exception_handler(AuricleError)
    async def explain(request: Request, error: AuricleError) -> Response:
        return error_response(error, request.scope["path"])

    @api.exception_handler(RequestValidationError)
    async def explain_parameters(request: Request, failure: RequestValidationError) -> Response:
        causes = (f"{'.'.join(map(str, each['loc'][1:]))}: {each['msg']}" for each in failure.errors()[:5])
        return await explain(request, AuricleError("bad_message", "; ".join(causes)))

    @api.exception_handler(404)
    async def explain_path(request: Request, _: Exception) -> Response:
        return await explain(request, AuricleError("not_found", "There is nothing at this path: see /docs."))

    @api.exception_handler(ClientDisconnect)
    async def give_up(*_: object) -> Response:
        return Response(status_code=499)

    api.add_middleware(AccessControl, settings)
    api.add_middleware(
        CORSMiddleware, allow_origins=settings.allowed_origins, allow_methods=["*"], allow_headers=["*"]
    )
    return api


@serve.ingress()
class Ingress:
    async def __init__(
        self,
        settings: Settings,
        library: Library,
        directory: DeploymentHandle,
        commits: DeploymentHandle,
        transcriber: DeploymentHandle,
    ) -> None:
        start_logging(settings.log_level)
        backend = Backend(settings, library, directory, commits, await Voice.start(settings, transcriber))
        self._reporting = asyncio.create_task(operations.report_refusals(directory))
        self._api = build_api(backend)
        self._audiosocket = await audiosocket.start(backend) if settings.audiosocket_port else None

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api
