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
    config: options.Config = None,
) -> None:
    """Run the server."""
    from ..cluster.embedded import run_server
    from ..speech.settings import Settings

    settings = Settings.load(
        config, host=host, port=port, model=model, engine=engine, device=device, profiles_dir=profiles_dir
    )
    run_server(settings, report=stderr.print)
