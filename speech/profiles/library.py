"""Finding profiles by name, and keeping each name tied to one content."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from ..contract import NARROWBAND_HZ
from ..engines import Capabilities
from ..errors import AuricleError
from ..models import explained, read_toml
from .schema import DEFAULT_LANGUAGES, Profile, TranscriptionProfile, VadProfile

SHIPPED = Path(__file__).parent / "shipped"
AnyProfile = VadProfile | TranscriptionProfile
_PROFILE: TypeAdapter[AnyProfile] = TypeAdapter(Annotated[AnyProfile, Field(discriminator="kind")])


@dataclass(frozen=True)
class Profiles:
    """The pair that a session runs on."""

    vad: VadProfile
    transcription: TranscriptionProfile

    def languages(self, engine: Capabilities) -> tuple[str, ...]:
        """Those allowed that the model has, so that the default profile suits an English-only model."""
        return tuple(
            c for c in self.transcription.languages if engine.languages is None or c in engine.languages
        )

    def decides_finals(self, job_class: str) -> bool:
        """Partials change no final, and an early transcript does so only if it sets the wait."""
        return job_class != "partial" and (job_class != "early" or self.vad.eagerness is not None)

    def check(self, engine: Capabilities) -> None:
        """Refuses settings that the engine would ignore."""
        wanted, usable = self.transcription, self.languages(engine)
        is_default = wanted.languages == DEFAULT_LANGUAGES
        if (unknown := set(wanted.languages) - set(usable)) and not (usable and is_default):
            known = ", ".join(sorted(engine.languages or ()))
            raise AuricleError("unsupported", f"The model has no language {min(unknown)!r}. It has: {known}.")
        if (wanted.prompt or wanted.hotwords) and not engine.prompts:
            raise AuricleError("unsupported", "The engine takes no prompt or hotwords.")
        if self.vad.judges_audio and not engine.turn_model:
            raise AuricleError("unsupported", "Smart Turn is not loaded: set AURICLE_SMART_TURN.")
        if (wanted.beam_size or 1) > 1 and not engine.beam_search:
            raise AuricleError("unsupported", "The engine has no beam search.")


class Library:
    def __init__(self, profiles: Iterable[AnyProfile]) -> None:
        self.default_vad: str | None = None
        self.default_transcription: str | None = None
        self._profiles: dict[tuple[str, str], AnyProfile] = {}
        for profile in profiles:
            if self._profiles.setdefault((profile.kind, profile.name), profile).digest != profile.digest:
                raise _changed(profile, "another profile has that name")

    @classmethod
    def load(cls, folder: Path | None, ledger: Path) -> Library:
        """The shipped profiles and the user's. `ledger` remembers the content of the user's across runs."""
        own = list(_read_folder(folder)) if folder else []
        library = cls([*_read_folder(SHIPPED), *own])
        for profile in own:
            pin(profile, ledger)
        return library

    @classmethod
    def shipped(cls) -> Library:
        return cls(_read_folder(SHIPPED))

    def __iter__(self) -> Iterator[AnyProfile]:
        return iter(self._profiles.values())

    def pair(self, vad: str | None, transcription: str | None, sample_rate_hz: int) -> Profiles:
        """The profiles with these names, or else the defaults for audio at this rate."""
        vad = (
            vad
            or self.default_vad
            or ("telephone-v2" if sample_rate_hz == NARROWBAND_HZ else "near-field-v1")
        )
        transcription = transcription or self.default_transcription or "balanced-v1"
        return Profiles(self.find(VadProfile, vad), self.find(TranscriptionProfile, transcription))

    def find[P: Profile](self, kind: type[P], name: str) -> P:
        """A name without its version means the latest."""
        return max(self.named(kind, name), key=lambda profile: int(profile.name.rpartition("-v")[2]))

    def given[P: Profile](self, kind: type[P], name_or_file: str) -> P:
        """For commands. A profile in a file is not pinned, so it can be edited between runs."""
        if not is_file(name_or_file):
            return self.find(kind, name_or_file)
        profile = read_profile(Path(name_or_file), kind.model_fields["kind"].default)
        if not isinstance(profile, kind):
            raise AuricleError("bad_profile", f"{name_or_file} is not a {kind.LABEL}.")
        return profile

    def named[P: Profile](self, kind: type[P], name: str) -> list[P]:
        profiles = [profile for profile in self if isinstance(profile, kind)]
        if matches := [p for p in profiles if name.lower() in (p.name, p.name.rpartition("-v")[0])]:
            return matches
        known = ", ".join(sorted({profile.name for profile in profiles}))
        raise AuricleError("unknown_profile", f"There is no {kind.LABEL} {name!r}. Known: {known}.")


def _read_folder(folder: Path) -> Iterator[AnyProfile]:
    if not folder.is_dir():
        raise AuricleError("bad_profile", f"The profile folder {folder} does not exist.")
    for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")):
        yield read_profile(path)


def read_profile(path: Path, kind: str | None = None) -> AnyProfile:
    """The file may leave its kind out if that is given."""
    with explained("bad_profile", str(path)):
        profile = _PROFILE.validate_python({"kind": kind} | read_toml(path, "bad_profile"))
    if "+" in profile.name:
        raise AuricleError("bad_profile", f"{path}: a name with + belongs to a derived profile.")
    return profile


def is_file(given: str) -> bool:
    """Where a command takes a profile's name or its file."""
    return given.lower().endswith(".toml")


def pin(profile: Profile, ledger: Path) -> None:
    """Refuses other content than `ledger` has seen under this name."""
    # The digest is in the file's name, so there is no moment at which an entry is half written.
    prefix = f"v1.{profile.kind}.{profile.name}."
    entry = ledger / f"{prefix}{profile.digest[:16]}.json"
    if entry.exists():
        return
    if earlier := next(ledger.glob(f"{prefix}*.json"), None):
        raise _changed(profile, f"{earlier} holds what it was")
    ledger.mkdir(parents=True, exist_ok=True)
    entry.write_text(json.dumps(profile.model_dump(mode="json"), indent=2), encoding="utf-8")


def pinned_names(kind: str, ledger: Path) -> list[str]:
    return [entry.name.split(".")[2] for entry in ledger.glob(f"v1.{kind}.*.json")]


def _changed(profile: Profile, evidence: str) -> AuricleError:
    return AuricleError(
        "profile_changed",
        f"The profile {profile.name} is known with other content ({evidence}). Give this one a new version.",
    )
