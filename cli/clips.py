from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from . import options
from .console import print_error, print_warning

clips = Typer(help="Work with the recordings that the agent plays.", no_args_is_help=True)


@clips.command()
def check(
    path: Annotated[
        Path | None, Argument(help="A clip library or a raw PCM file. Default: what the server would play.")
    ] = None,
    transcript: Annotated[str | None, Option(help="What the raw PCM file says.")] = None,
    listen: Annotated[bool, Option(help="Compare each transcript with what a recognizer hears.")] = True,
    model: options.Model = None,
    engine: options.Engine = None,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Find clips that would sound wrong, or whose transcript is not what they say."""
    from ..speech.clips.checks import format_warnings, listening_warnings
    from ..speech.clips.loader import Inventory
    from ..speech.errors import AuricleError
    from ..speech.settings import Settings

    settings = Settings.load(
        config, model=model, engine=engine, device=device, custom_audio_transcript=transcript
    )
    inventory = Inventory.at(path, settings.custom_audio_transcript) if path else Inventory.of(settings)
    recordings = list(inventory.recordings.values())
    if not (recordings or inventory.errors):
        raise AuricleError("bad_settings", "Name a clip library or a raw PCM file to check.")
    for error in inventory.errors:
        print_error(error)
    warnings = [warning for recording in recordings for warning in format_warnings(recording)]
    if listen and recordings:
        warnings += listening_warnings(recordings, settings.load_engine())
    for warning in warnings:
        print_warning(warning)
    print(f"Clips read: {len(recordings)}. Errors: {len(inventory.errors)}. Warnings: {len(warnings)}.")
    raise Exit(int(bool(inventory.errors or warnings)))
