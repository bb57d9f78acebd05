from typing import Annotated

from typer import Argument

from . import options


def profiles(
    name: Annotated[str | None, Argument(help="Print this profile as a file to start your own from.")] = None,
    profiles_dir: options.ProfilesDir = None,
    config: options.Config = None,
) -> None:
    """List the VAD and transcription profiles, or show one."""
    from ..speech.profiles import Profile
    from ..speech.settings import Settings

    library = Settings.load(config, profiles_dir=profiles_dir).load_profiles()
    if name:
        print("\n".join(profile.to_toml() for profile in library.named(Profile, name)), end="")
        return
    width = max(len(profile.name) for profile in library)
    for profile in library:
        print(f"{profile.kind:13}  {profile.name:{width}}  {profile.description}")
