"""What the parts of a session share."""

from collections.abc import Callable
from dataclasses import dataclass

from ..contract import Contract
from ..engines import Capabilities
from ..events import AnyEvent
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
    now: float
    is_recording: bool = False
    """It is a file, and no caller waits on the line."""
    slowdown: float = 1
    message_no: int = 0
    """Of the latest numbered message."""
