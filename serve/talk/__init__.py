"""The loop on a live call: the gate commits, the reply plays, and the caller may speak over it."""

from .reply import Earpiece
from .talk import Talk, require_voice

__all__ = ["Earpiece", "Talk", "require_voice"]
