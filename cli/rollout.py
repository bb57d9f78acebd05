import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from . import options

if TYPE_CHECKING:
    from ..speech.rollout.comparison import Status
    from ..speech.rollout.state import AuditEntry

Profile = Annotated[str | None, Option(help="The candidate: a name that the server has, or a file.")]


def rollout(
    action: Annotated[
        Literal["status", "log", "shadow", "canary", "promote", "rollback", "safe", "normal"],
        Argument(case_sensitive=False),
    ] = "status",
    vad_profile: Profile = None,
    transcription_profile: Profile = None,
    share: Annotated[
        float | None, Option(help="Of the sessions. Default: 1 in shadow, 0.05 as canary.")
    ] = None,
    reason: Annotated[str, Option(help="For the audit log.")] = "",
    url: options.Url = None,
    as_json: Annotated[bool, Option("--json")] = False,
    config: options.Config = None,
) -> None:
    """Try, promote or roll back profiles on a running server, with AURICLE_ADMIN_KEY."""
    from ..client.admin import request
    from ..speech.profiles.library import is_file, read_profile
    from ..speech.rollout.comparison import Status
    from ..speech.rollout.state import AuditEntry
    from ..speech.settings import Settings

    settings = Settings.load(config)
    body: dict[str, Any] | None = None
    if action not in ("status", "log"):
        body = {"action": action, "share": share, "reason": reason}
        for kind, given in (("vad", vad_profile), ("transcription", transcription_profile)):
            profile = read_profile(Path(given), kind) if given and is_file(given) else None
            body[f"{kind}_profile"] = profile.model_dump(mode="json") if profile else given
    key = settings.admin_key.get_secret_value() if settings.admin_key else None
    answer = request(url or settings.url, "audit" if action == "log" else "rollout", body, key=key)
    if as_json:
        print(json.dumps(answer, ensure_ascii=False))
    elif action == "log":
        for entry in reversed(answer):
            print(_describe(AuditEntry.model_validate(entry)))
    else:
        _print_status(Status.model_validate(answer))


def _describe(entry: AuditEntry) -> str:
    change, time = entry.change, datetime.fromtimestamp(entry.at_ms / 1000, UTC).isoformat(timespec="seconds")
    share, reason = f"at {change.share:g}" if change.share else "", change.reason and repr(change.reason)
    return " ".join(filter(None, (time, entry.who, change.action, change.candidate.names, share, reason)))


def _print_status(status: Status) -> None:
    from rich.console import Console
    from rich.table import Table

    state = status.state
    print(f"Promoted: {state.stable.names or 'nothing, so the settings decide'}")
    if trial := state.trial:
        print(f"Candidate: {trial.candidate.names}, as {trial.mode} on {100 * trial.share:g} % of sessions")
    if state.safe_by:
        print(f"The safe profile is in force, by {state.safe_by}.")
    if status.last_change:
        print(f"Last change: {_describe(status.last_change)}")
    if not status.arms:
        return
    columns = [arm.model_dump() for arm in status.arms]
    table = Table("", *(column.pop("role") for column in columns), box=None)
    for name in columns[0]:
        table.add_row(name, *("" if column[name] is None else str(column[name]) for column in columns))
    Console(markup=False, highlight=False).print(table)
