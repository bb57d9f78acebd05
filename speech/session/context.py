"""What the parts of a session share."""

from collections.abc import Callable
from dataclasses import dataclass

from ..contract import Contract
from ..engines import Capabilities
from ..events import AnyEvent, TerminalEvent
from ..jobs import Cancel, Job
from ..profiles import Profiles
from .checkpoint import Store

Output = AnyEvent | Job | Cancel | Store


@dataclass
class Context:
    """Only the session writes to it."""

    session_id: str
    contract: Contract
    engine: Capabilities
    profiles: Profiles
    emit: Callable[[Output], None]
    end: Callable[[TerminalEvent, bool], None]
    """Emits an item's last event. The gate sees a final's words even if the client does not."""
    now: float
    is_gated: bool
    is_recording: bool = False
    """It is a file, and no caller waits on the line."""
    slowdown: float = 1
    message_no: int = 0
    """Of the latest numbered message."""
