"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Url = Annotated[str | None, Option(envvar="AURICLE_URL", help="Default: the server on this machine.")]
Config = Annotated[Path | None, Option(envvar="AURICLE_CONFIG", help="A TOML file of settings.")]
Model = Annotated[
    str | None,
    Option(
        help="parakeet, a Whisper size, a hub name or a folder. Default: parakeet+small, or turbo on a GPU."
    ),
]
Engine = Annotated[str | None, Option(help="onnx, faster-whisper or package.module:Class.")]
Device = Annotated[Literal["auto", "cpu", "cuda"] | None, Option()]
Address = Annotated[
    str | None, Option(help="Run on this Ray cluster: auto, or its head's host:port. See docs/batch.md.")
]
ProfilesDir = Annotated[Path | None, Option(help="A folder of your own profiles.")]
VadProfile = Annotated[str | None, Option(help="See `auricle profiles`.")]
TranscriptionProfile = Annotated[str | None, Option(help="See `auricle profiles`.")]
Language = Annotated[
    list[str] | None, Option("--language", "-l", help="A code such as en or zh-TW, several, or auto.")
]
Prompt = Annotated[str | None, Option(help="Text that sets the topic and the style.")]
Hotwords = Annotated[list[str] | None, Option("--hotword", help="A name or term to favour. Repeatable.")]
