"""What a session made of each turn, gathered from its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..events import (
    Cancelled,
    Caption,
    Committed,
    Decision,
    Final,
    Held,
    Partial,
    Rejected,
    SpeechStarted,
    SpeechStopped,
    Terminal,
)
from ..session.offline import Timed
from .recording import Span


@dataclass
class Turn:
    span: Span
    """The audio that it holds."""
    opened_at: float
    closed_at: float | None = None
    final_at: float | None = None
    answerable_at: float | None = None
    """When the gate committed it or asked for a confirmation."""
    text: str = ""
    outcome: str = "final"
    """Or else `empty`, `rejected` by the gate, or `lost`."""
    final: Final | None = None
    decision: Decision | None = None
    """The gate's first."""
    captions: list[tuple[float, str]] = field(default_factory=list)
    partials: list[str] = field(default_factory=list)

    @property
    def has_final(self) -> bool:
        return self.final_at is not None


def gather_turns(events: Iterable[Timed]) -> list[Turn]:
    """In spoken order."""
    turns: dict[str, Turn] = {}
    for at, event in events:
        match event:
            case SpeechStarted():
                turns[event.item_id] = Turn((event.start_ms, event.start_ms), at)
            case SpeechStopped():
                turns[event.item_id].closed_at = at
            case Caption():
                turns[event.item_id].captions.append((at, event.text))
                turns[event.item_id].partials += [event.text] if isinstance(event, Partial) else []
            case Terminal():
                turn = turns[event.item_id]
                turn.span = (event.start_ms, event.end_ms)
                if isinstance(event, Final) and event.text:
                    turn.final, turn.final_at, turn.text = event, at, event.text
                else:
                    turn.outcome = "empty" if isinstance(event, Final | Cancelled) else "lost"
            case Committed() | Held() | Rejected() if not (turn := turns[event.item_id]).decision:
                turn.decision = event
                if isinstance(event, Rejected):
                    turn.outcome = "rejected"
                else:
                    turn.answerable_at = at
    return list(turns.values())


def shared_ms(one: Span, other: Span) -> float:
    """Negative if they are apart."""
    return min(one[1], other[1]) - max(one[0], other[0])


def holds(turn: Turn, speech: Span) -> bool:
    """More than a turn's padding grazing it."""
    return shared_ms(turn.span, speech) >= min(100, (speech[1] - speech[0]) / 2)
