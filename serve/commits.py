"""The commit channel: reading the log from a cursor, and ending holds."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query

from ..actors.calls import unwrap
from ..speech.errors import AuricleError
from ..speech.events import Decision
from ..speech.gate.store import Page
from .transport import App, Backend

Verdict = Literal["commit", "confirm", "reject"]
StoredKey = Annotated[str, Path(pattern=r"^[^\x00]+$")]  # PostgreSQL would fail, as if it were down.
router = APIRouter(prefix="/v1/commits", tags=["commits"])


@router.get("")
async def read_log(
    app: App,
    after: Annotated[
        int | None, Query(ge=0, lt=2**63, description="The `position` of the last page.")
    ] = None,
    verdict: Annotated[tuple[Verdict, ...], Query()] = ("commit",),
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    wait_s: Annotated[float, Query(ge=0, le=60)] = 0,
) -> Page:
    """Only commits, unless other verdicts are asked for."""
    return await unwrap(app.commits.read.remote(after, verdict, limit, wait_s, _owner(app)))


@router.get("/held")
async def list_holds(app: App) -> list[Decision]:
    return await unwrap(app.commits.holds.remote(_owner(app)))


@router.post("/{key}/{answer}")
async def end_hold(
    key: StoredKey,
    answer: Literal["confirm", "reject"],
    app: App,
    alternative: Annotated[bool, Query(description="Commit the hold's other reading.")] = False,
) -> Decision:
    """Giving the same answer again is harmless. Too late, or against an earlier answer, it gets 409."""
    decision: Decision = await unwrap(
        app.commits.resolve.remote(key, answer == "confirm", _owner(app), alternative)
    )
    if (decision.verdict == "commit") != (answer == "confirm"):
        why = " ".join(reason.message for reason in decision.reasons)
        raise AuricleError(
            "not_held", f"The final is not held: its verdict is {decision.verdict}. {why}".strip()
        )
    return decision


def _owner(app: Backend) -> str | None:
    return None if app.grant.reads_all_commits else app.grant.owner
