"""Endpoints about the server itself."""

import asyncio

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from ..actors.calls import in_background, unwrap
from ..speech.errors import AuricleError
from ..speech.profiles import TranscriptionProfile, VadProfile
from .errors import REFUSALS
from .transport import App, answers_in

READY_TIMEOUT_S = 3
REPORT_S = 1
router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The ingress answers."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(app: App) -> dict[str, str]:
    """A transcriber that has run a real inference answers, as does the commit log."""
    try:
        await asyncio.wait_for(unwrap(app.directory.check_ready.remote()), READY_TIMEOUT_S)
    except (TimeoutError, RayServeException, AuricleError) as error:
        cause = (
            error.message
            if isinstance(error, AuricleError) and error.code != "interrupted"
            else "The transcriber or the commit log does not answer."
        )
        raise AuricleError("not_ready", cause, 2) from None
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses=answers_in("text/plain"))
async def metrics(app: App) -> Response:
    """For the whole cluster, whichever replica answers."""
    return Response(await unwrap(app.directory.metrics.remote()), media_type=CONTENT_TYPE_LATEST)


async def report_refusals(directory: DeploymentHandle) -> None:
    """In batches, so that a flood of bad requests does not reach the directory."""
    while True:
        await asyncio.sleep(REPORT_S)
        if REFUSALS:
            in_background(unwrap(directory.count_refusals.remote(REFUSALS.copy())))
            REFUSALS.clear()


@router.get("/v1/features")
async def list_features(app: App) -> dict[str, bool | str]:
    usual = app.library.pair(None, None, sample_rate_hz=16_000)
    names = {"vad_profile": usual.vad.name, "transcription_profile": usual.transcription.name}
    return {"voice": app.voice is not None, **names}


@router.get("/v1/profiles")
async def list_profiles(app: App) -> list[VadProfile | TranscriptionProfile]:
    return list(app.library)
