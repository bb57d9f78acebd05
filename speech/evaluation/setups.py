"""From the profiles that a user names, or gives as files, to something to measure."""

from pathlib import Path
from typing import Any

from ..errors import AuricleError
from ..gate.policy import Policy
from ..models import explained, read_toml
from ..profiles import Library, TranscriptionProfile, VadProfile
from ..settings import Settings
from .trial import Setup


def load_setup(
    settings: Settings, vad: str | None, transcription: str | None, changes: dict[str, Any], *, vad_only: bool
) -> Setup:
    """A profile in a file is not pinned, so it can be edited between runs."""
    profiles = list(settings.load_profiles())
    names = []
    for kind, given in (
        (VadProfile, vad or settings.vad_profile),
        (TranscriptionProfile, transcription or settings.transcription_profile),
    ):
        if given and given.lower().endswith(".toml"):
            with explained("bad_profile", given):
                profiles.append(kind.model_validate(read_toml(Path(given), "bad_profile")))
            given = profiles[-1].name
        names.append(given)
    policy = Policy.load(settings.policy, settings.state_dir / "profiles")
    setup = Setup(Library(profiles), names[0], names[1], changes, policy)
    for profile in setup.vads:
        if profile.mode == "manual":
            raise AuricleError("unsupported", f"{profile.name} ends no turn by itself: a client does.")
        if profile.eagerness and vad_only:
            raise AuricleError(
                "unsupported", f"{profile.name} ends turns by their words, so it needs a model."
            )
    return setup
