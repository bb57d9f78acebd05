from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .console import stderr


def serve(
    host: Annotated[str | None, Option(help="Default: 127.0.0.1. Others need AURICLE_API_KEY.")] = None,
    port: Annotated[int | None, Option(help="Default: 8000.")] = None,
    model: options.Model = None,
    engine: options.Engine = None,
    device: options.Device = None,
    profiles_dir: options.ProfilesDir = None,
    clips: Annotated[Path | None, Option(help="A folder of recordings for the agent to play.")] = None,
    voice_source: Annotated[str | None, Option(help="Your own voice: package.module:function.")] = None,
    record: Annotated[str | None, Option(help="A folder or object-store URI for session bundles.")] = None,
    keep_audio: Annotated[bool | None, Option("--keep-audio", help="Keep the audio in the bundles.")] = None,
    address: Annotated[
        str | None, Option(help="A Ray cluster to join: auto, or its head's host:port.")
    ] = None,
    config: options.Config = None,
) -> None:
    """Run the server."""
    from ..cluster.server import run_server
    from ..speech.settings import Settings

    settings = Settings.load(
        config,
        host=host,
        port=port,
        model=model,
        engine=engine,
        device=device,
        profiles_dir=profiles_dir,
        clips=clips,
        voice_source=voice_source,
        record=record,
        keep_audio=keep_audio,
        address=address,
    )
    run_server(settings, report=stderr.print)
