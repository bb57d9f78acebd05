"""Endpoints about the server itself."""

import asyncio

from fastapi import APIRouter
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from ..actors.connection import unwrap
from ..speech.errors import AuricleError
from ..speech.profiles import TranscriptionProfile, VadProfile
from .transport import App

READY_TIMEOUT_S = 3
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
    except (TimeoutError, RayError, RayServeException, AuricleError) as error:
        cause = (
            error.message
            if isinstance(error, AuricleError)
            else "The transcriber or the commit log does not answer."
        )
        raise AuricleError("not_ready", cause) from None
    return {"status": "ready"}


@router.get("/v1/features")
async def list_features(app: App) -> dict[str, bool]:
    return {"voice": app.voice is not None}


@router.get("/v1/profiles")
async def list_profiles(app: App) -> list[VadProfile | TranscriptionProfile]:
    return list(app.library)
