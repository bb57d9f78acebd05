"""Named, versioned and immutable settings for turn detection and transcription."""

from .library import Library, Profiles
from .schema import Profile, TranscriptionProfile, VadProfile, language_settings

__all__ = ["Library", "Profile", "Profiles", "TranscriptionProfile", "VadProfile", "language_settings"]
