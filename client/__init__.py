"""The Python client. It loads neither Ray nor a model."""

from ..speech import events
from ..speech.contract import Contract
from ..speech.errors import AuricleError
from .commits import CommitLog, irreversible, may_start
from .session import Session, connect

__all__ = [
    "AuricleError",
    "CommitLog",
    "Contract",
    "Session",
    "connect",
    "events",
    "irreversible",
    "may_start",
]
