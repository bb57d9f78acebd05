"""The operator's endpoints: the rollout, its audit log, and deleting what was recorded."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from ..actors.calls import unwrap
from ..speech.bundles.archive import Archive
from ..speech.errors import AuricleError
from ..speech.logs import log
from ..speech.models import Model, explained
from ..speech.profiles import TranscriptionProfile, VadProfile
from ..speech.profiles.choice import Pair
from ..speech.rollout.comparison import Status
from ..speech.rollout.state import Action, AuditEntry, Change
from .transport import App, json_body, limited

router = APIRouter(prefix="/v1/admin", tags=["admin"])


class ChangeRequest(Model):
    action: Action
    vad_profile: str | VadProfile | None = None
    """The name of one that the server has, or a new one in full."""
    transcription_profile: str | TranscriptionProfile | None = None
    share: float | None = Field(default=None, gt=0, le=1)
    reason: str = Field(default="", max_length=1_000)


@router.get("/rollout")
async def read_rollout(app: App) -> Status:
    return await unwrap(app.directory.rollout.remote())


@router.post("/rollout", openapi_extra=json_body(ChangeRequest))
async def change_rollout(request: Request, app: App) -> Status:
    """It is in the audit log, and on its way to every open session, when this answers."""
    with explained("bad_rollout"):
        wanted = ChangeRequest.model_validate_json(await limited(request).body())
    vad, transcription = wanted.vad_profile, wanted.transcription_profile
    candidate = Pair(
        vad=app.library.find(VadProfile, vad) if isinstance(vad, str) else vad,
        transcription=app.library.find(TranscriptionProfile, transcription)
        if isinstance(transcription, str)
        else transcription,
    )
    change = Change(action=wanted.action, candidate=candidate, share=wanted.share, reason=wanted.reason)
    return await unwrap(app.directory.rollout.remote(change, app.grant.owner))


@router.get("/audit")
async def read_audit_log(
    app: App,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    before: Annotated[int | None, Query(ge=1, lt=2**63, description="A position.")] = None,
) -> list[AuditEntry]:
    """The newest first."""
    return await unwrap(app.commits.audit.remote(limit, before))


@router.delete("/bundles/{session_id}", status_code=204)
async def delete_bundles(session_id: str, app: App) -> None:
    """A session that is still going on stops being recorded."""
    if not (app.settings.record and await asyncio.to_thread(Archive(app.settings.record).delete, session_id)):
        raise AuricleError("unknown_session", "There is no bundle of this session.")
    log("info", "recording.deleted", session_id=session_id, who=app.grant.owner)
