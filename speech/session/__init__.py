"""The session: a state machine with no I/O, clock or thread, which every interface drives."""

from .machine import Connect, Disconnect, End, Frames, Input, Output, Session, Tick

__all__ = ["Connect", "Disconnect", "End", "Frames", "Input", "Output", "Session", "Tick"]
