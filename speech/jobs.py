"""The work that a session hands out, and what comes back."""

from dataclasses import dataclass
from typing import Literal

from .engines import Request, Transcript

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
    """The name that a profile gives it."""
    session: str = ""
    """The queue is fair among sessions."""
    track: str = ""
    is_last: bool = True
    """It finishes its utterance's stream. Other jobs leave that open."""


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
