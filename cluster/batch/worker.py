"""What runs in the cluster's actors."""

import pickle
import socket
from pathlib import Path
from typing import Any

from ...speech.errors import AuricleError
from ...speech.settings import Settings
from .parcel import Parcel
from .work import attempt


class Worker:
    """Answers each row with a `status` of done, failed or fatal, and a pickled result or error."""

    def __init__(self, work: Parcel, engine_settings: dict[str, Any] | None) -> None:
        # Raised here, the cause would reach the driver only as a dead actor's traceback.
        self._failure = attempt(self._load, work, engine_settings)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        if self._failure:
            status, outcome = "fatal", pickle.dumps(self._failure)
        elif isinstance(outcome := attempt(self._run, pickle.loads(row["item"]), self._engine), AuricleError):
            status, outcome = "failed", pickle.dumps(outcome)
        else:
            status = "done"
        return {"key": row["key"], "status": status, "outcome": outcome}

    def _load(self, work: Parcel, engine_settings: dict[str, Any] | None) -> None:
        self._work = _unpack(work)
        self._engine = None if engine_settings is None else Settings(**engine_settings).load_engine()

    def _run(self, item: Parcel, engine: Any) -> bytes:
        return pickle.dumps(self._work(_unpack(item), engine))


def _unpack(parcel: Parcel) -> Any:
    for file in parcel.files:
        if not Path(file).exists():
            raise AuricleError(
                "not_shared",
                f"The worker on {socket.gethostname()} has no {file}. "
                "Files must be on a file system that all nodes share, under the same path.",
            )
    return pickle.loads(parcel.data)
