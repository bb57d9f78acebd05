"""The agent's own audio: recorded clips, splices of them, and the user's own sources."""

from .clip import Clip
from .library import ClipLibrary
from .pacer import Pacer
from .speech import Conversation, Speech
from .splice import pause, splice

__all__ = ["Clip", "ClipLibrary", "Conversation", "Pacer", "Speech", "pause", "splice"]
