from typing import Annotated, Literal

from typer import Argument, Option

from . import options


def profiles(
    name: Annotated[str | None, Argument(help="Print this profile as a file to start your own from.")] = None,
    kind: Annotated[
        Literal["vad", "transcription"] | None, Option(help="Only this kind, where a name has both.")
    ] = None,
    profiles_dir: options.ProfilesDir = None,
    config: options.Config = None,
) -> None:
    """List the VAD and transcription profiles, or show one."""
    from ..speech.errors import AuricleError
    from ..speech.profiles import Library, Profile
    from ..speech.settings import Settings

    library = Settings.load(config, profiles_dir=profiles_dir).load_profiles()
    library = Library(profile for profile in library if kind in (None, profile.kind))
    if name:
        if len({profile.kind for profile in library.named(Profile, name)}) > 1:
            raise AuricleError("bad_settings", f"{name} is of both kinds. Add --kind vad or transcription.")
        print(library.find(Profile, name).to_toml(), end="")
        return
    width = max(len(profile.name) for profile in library)
    for profile in library:
        print(f"{profile.kind:13}  {profile.name:{width}}  {profile.description}")
