"""The Python client. It loads neither Ray nor a model."""

from ..speech import events
from ..speech.contract import Contract
from ..speech.errors import AuricleError
from .session import Session, connect

__all__ = ["AuricleError", "Contract", "Session", "connect", "events"]
