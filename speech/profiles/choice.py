"""From what a client asked for and what the operator has put in force, to the profiles of a session."""

from typing import Any, Self

from pydantic import Field

from ..messages import Configure, Open
from ..models import Model
from .library import AnyProfile, Library, Profiles
from .schema import TranscriptionProfile, VadProfile

SERVER_DEFAULT = "server-default"
SAFE = "safe"
# The safe profile changes how much work is done. It must not change what is being listened for.
KEPT_WHEN_SAFE = {"model", "languages", "chinese_script", "prompt", "hotwords"}


class Pair(Model):
    """Profiles in full, so that they mean the same wherever they are read. None leaves that kind alone."""

    vad: VadProfile | None = None
    transcription: TranscriptionProfile | None = None

    @classmethod
    def given(cls, library: Library, vad: str | None, transcription: str | None) -> Self:
        """From a command's names or files."""
        return cls(
            vad=library.given(VadProfile, vad) if vad else None,
            transcription=library.given(TranscriptionProfile, transcription) if transcription else None,
        )

    def over(self, other: Pair) -> Pair:
        return Pair(vad=self.vad or other.vad, transcription=self.transcription or other.transcription)

    @property
    def profiles(self) -> list[AnyProfile]:
        return [profile for profile in (self.vad, self.transcription) if profile]

    @property
    def names(self) -> str:
        return ", ".join(profile.name for profile in self.profiles)


class Steering(Model):
    """An input to a session, from the operator."""

    defaults: Pair = Pair()
    """For a session that names no profile."""
    overrides: Pair = Pair()
    """For any session. Its changes to single fields still apply."""
    safe: bool = False


class Choice(Model):
    sample_rate_hz: int
    vad_profile: str | None = None
    transcription_profile: str | None = None
    vad: dict[str, Any] = Field(default_factory=dict)
    transcription: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def of(cls, request: Open) -> Self:
        named = request.contract.model_dump(include=set(cls.model_fields))
        return cls(**named, vad=request.vad, transcription=request.transcription)

    def updated(self, request: Configure) -> Self:
        """Naming a profile drops the changes that were made to the one before."""
        fields = self.model_dump()
        for kind in ("vad", "transcription"):
            if name := getattr(request, f"{kind}_profile"):
                fields |= {f"{kind}_profile": None if name == SERVER_DEFAULT else name, kind: {}}
            fields[kind] |= getattr(request, kind)
        if request.vad_profile and request.audio:
            fields["sample_rate_hz"] = request.audio.sample_rate_hz
        return self.model_validate(fields)

    def profiles(self, library: Library, steering: Steering) -> Profiles:
        named = library.pair(self.vad_profile, self.transcription_profile, self.sample_rate_hz)
        defaults, overrides = steering.defaults, steering.overrides
        vad = overrides.vad or (not self.vad_profile and defaults.vad) or named.vad
        transcription = (
            overrides.transcription
            or (not self.transcription_profile and defaults.transcription)
            or named.transcription
        )
        chosen = Profiles(vad.derive(self.vad), transcription.derive(self.transcription))
        return _made_safe(chosen, library) if steering.safe else chosen


def _made_safe(chosen: Profiles, library: Library) -> Profiles:
    safe, vad = library.pair(SAFE, SAFE, 0), chosen.vad
    if vad.mode == "server":  # Nor may it cut short a caller who was given long pauses.
        vad = safe.vad.derive({"silence_ms": max(vad.silence_ms, safe.vad.silence_ms)})
    return Profiles(vad, safe.transcription.derive(chosen.transcription.model_dump(include=KEPT_WHEN_SAFE)))
