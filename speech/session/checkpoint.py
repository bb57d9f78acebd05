"""What another process needs to take a session over, given the audio from the marks on."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ..contract import AudioFormat
from ..engines import Expectation
from ..events import Decision, TerminalEvent
from ..gate.continuity import Aftermath
from ..models import Model
from ..profiles.choice import Choice


class Mark(Model):
    """A place between two turns of a track."""

    sequence_no: int
    """Of the first frame that is still needed."""
    audio: AudioFormat
    start_ms: int = 0
    capture_ts_ms: float | None = None
    floor_ms: int = 0
    """Audio before this is accounted for."""
    next_item: int = 1
    language: str | None = None
    expect: Expectation | None = None
    message_no: int = 0
    """The last message that had come when the turn before it ended."""


class Checkpoint(Model):
    format: Literal[1] = 1
    epoch: int
    cursor: int
    choice: Choice
    marks: tuple[Mark, ...]
    aftermaths: dict[str, Aftermath] = Field(default_factory=dict)
    """By track."""


@dataclass(frozen=True)
class Store:
    """Asks the driver to store these in one transaction, after those asked for before."""

    checkpoint: Checkpoint
    ending: TerminalEvent | None = None
    decision: Decision | None = None


@dataclass(frozen=True)
class Recover:
    """The first input of a session that is taken over."""

    checkpoint: Checkpoint
    cursor: int
    """That of the last event that the client has."""
    missed: tuple[TerminalEvent | Decision, ...]
    """Stored events that the client may not have."""
