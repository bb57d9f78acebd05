"""The Ray Serve application: ingress, session directory, transcriber and commit log."""

import re
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from ray import serve
from ray.serve.handle import DeploymentHandle
from starlette.requests import ClientDisconnect

from ..actors.commits import CommitLog
from ..actors.directory import SessionDirectory
from ..actors.transcriber import Transcriber
from ..speech.errors import AuricleError
from ..speech.gate.policy import Policy
from ..speech.profiles import Library
from ..speech.settings import Settings
from . import commits, native_http, native_socket, operations
from .access import AccessControl
from .deepgram import listen as deepgram
from .errors import error_response
from .openai import realtime, uploads
from .phone import audiosocket, calls, twilio
from .transport import Backend
from .voice import chat
from .voice.voice import Voice

APP_NAME = "auricle"
CONSOLE = Path(__file__).parent / "console"
# Serve's own queue is first come, first served, so everything passes it; the limits are ours.
UNQUEUED = 10_000
QUIET = {"log_level": "WARNING", "enable_access_log": False}


def build_api(backend: Backend) -> FastAPI:
    api = FastAPI(title="Auricle", version=version("auricle"), redoc_url=None)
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
    ):
        api.include_router(adapter.router)

    api.mount("/console", StaticFiles(directory=CONSOLE))

    @api.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(CONSOLE / "index.html")

    @api.exception_handler(AuricleError)
    async def explain(request: Request, error: AuricleError) -> Response:
        return error_response(error, request.scope["path"])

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
        backend = Backend(settings, library, directory, commits, await Voice.start(settings, transcriber))
        self._api = build_api(backend)
        self._audiosocket = await audiosocket.start(backend) if settings.audiosocket_port else None

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api


def build_app(settings: Settings, library: Library, *, gpus: float = 0) -> serve.Application:
    def deployment(target: type, gpus: float = 0) -> serve.Deployment:
        return serve.deployment(
            name=target.__name__,
            max_ongoing_requests=UNQUEUED,
            ray_actor_options={"num_cpus": 0, "num_gpus": gpus},
            logging_config=QUIET,
        )(target)

    transcriber = deployment(Transcriber, gpus).bind(settings)
    log = deployment(CommitLog).bind(settings)
    policy = Policy.load(settings.policy, settings.state_dir / "profiles")
    directory = deployment(SessionDirectory).bind(settings, library, policy, transcriber, log)
    return deployment(Ingress).bind(settings, library, directory, log, transcriber)


async def drain(timeout_s: float) -> None:
    await serve.get_deployment_handle(SessionDirectory.__name__, APP_NAME).drain.remote(timeout_s)


def start_failure() -> str:
    """Why a replica did not start: our own message where there is one, or else its traceback."""
    deployments = serve.status().applications[APP_NAME].deployments.values()
    report = "\n".join(each.message for each in deployments if each.status == "DEPLOY_FAILED")
    return found[-1] if (found := re.findall("AuricleError: (.*)", report)) else report
