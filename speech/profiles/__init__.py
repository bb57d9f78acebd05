"""Named, versioned and immutable settings for turn detection and transcription."""

from .library import Library, Profiles
from .schema import Profile, TranscriptionProfile, VadProfile, transcription_changes

__all__ = ["Library", "Profile", "Profiles", "TranscriptionProfile", "VadProfile", "transcription_changes"]
