"""The session: a state machine with no I/O, clock or thread, which every interface drives."""

from .checkpoint import Checkpoint, Recover, Store
from .machine import Connect, Disconnect, End, Frames, Input, Output, Session, Tick

__all__ = [
    "Checkpoint",
    "Connect",
    "Disconnect",
    "End",
    "Frames",
    "Input",
    "Output",
    "Recover",
    "Session",
    "Store",
    "Tick",
]
