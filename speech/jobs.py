"""The work that a session hands out, and what comes back."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from .engines import Engine, Request, Transcript

JobClass = Literal["final", "early", "partial", "batch", "shadow"]
URGENT: tuple[JobClass, ...] = ("final", "early")


@dataclass(frozen=True)
class Job:
    id: str
    job_class: JobClass
    request: Request
    expires_in_ms: float | None = None
    """After this long in a queue the result is of no use. Other jobs wait until they are cancelled."""
    model: str | None = None


@dataclass(frozen=True)
class Cancel:
    job_id: str


@dataclass(frozen=True)
class Result:
    job_id: str
    transcript: Transcript | None
    error: str = ""
    """Why there is no transcript."""
    queue_ms: float = 0
    decode_ms: float = 0
    slowdown: float = 1
    """The transcriber asks for partials this many times further apart."""
    load: float = 0
    """The share of its time that it spends on finals."""
    was_dropped: bool = False


def run_job(engine: Engine, job: Job, queue_ms: float = 0, is_abandoned: Callable[[], bool] = bool) -> Result:
    """Whatever the engine raises fails this job alone."""
    started = time.perf_counter()
    try:
        transcript = engine.transcribe(
            replace(job.request, urgent=job.job_class in URGENT, is_abandoned=is_abandoned)
        )
    except Exception as error:
        return Result(job.id, None, f"{type(error).__name__}: {error}", queue_ms)
    return Result(job.id, transcript, queue_ms=queue_ms, decode_ms=1000 * (time.perf_counter() - started))
