"""From the profiles that a user names, or gives as files, to something to measure."""

from typing import Any

from ..errors import AuricleError
from ..gate.policy import DEFAULT_NAME, Policy
from ..profiles import Library, TranscriptionProfile, VadProfile
from ..profiles.library import is_file
from ..settings import Settings
from .trial import Setup


def load_setup(
    settings: Settings, vad: str | None, transcription: str | None, changes: dict[str, Any], *, vad_only: bool
) -> Setup:
    """A profile or policy in a file is not pinned, so it can be edited between runs."""
    library = settings.load_profiles()
    profiles, names = list(library), []
    for kind, given in (
        (VadProfile, vad or settings.vad_profile),
        (TranscriptionProfile, transcription or settings.transcription_profile),
    ):
        if given and is_file(given):
            profiles.append(library.given(kind, given))
            given = profiles[-1].name
        names.append(given)
    policy = Policy.read(settings.policy) if settings.policy else Policy(name=DEFAULT_NAME)
    setup = Setup(Library(profiles), names[0], names[1], changes, policy)
    for profile in setup.vads:
        if profile.mode == "manual":
            raise AuricleError("unsupported", f"{profile.name} ends no turn by itself: a client does.")
        if profile.eagerness and vad_only:
            raise AuricleError(
                "unsupported", f"{profile.name} ends turns by their words, so it needs a model."
            )
    return setup
