from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..speech.errors import AuricleError
from . import options
from .console import print_warning


def stream(
    file: Annotated[Path, Argument(help="An audio or video file.")],
    url: options.Url = None,
    speed: Annotated[float, Option(min=0, help="1 is real time, 0 as fast as the server takes it.")] = 1,
    json: Annotated[bool, Option("--json", help="Print every event as a line of JSON.")] = False,
    language: options.Language = None,
    prompt: options.Prompt = None,
    hotwords: options.Hotwords = None,
    vad_profile: options.VadProfile = None,
    transcription_profile: options.TranscriptionProfile = None,
    config: options.Config = None,
) -> None:
    """Play a file to a running server as a caller would, and show live captions."""
    import asyncio

    from ..client import connect
    from ..client.playback import play
    from ..speech.files.reader import open_audio
    from ..speech.profiles import transcription_changes
    from ..speech.settings import Settings
    from .captions import Captions

    settings = Settings.load(config)
    fields = {
        "vad_profile": vad_profile,
        "transcription_profile": transcription_profile,
        "frame_duration_ms": 20,
    }

    async def run() -> bool:
        with open_audio(file) as audio, Captions(as_json=json) as captions:
            async with connect(
                url or settings.url,
                audio.contract.model_copy(update=fields),
                api_key=settings.api_key.get_secret_value() if settings.api_key else None,
                transcription=transcription_changes(language, prompt, hotwords),
            ) as session:
                async for event in play(session, audio.chunks(20), speed):
                    captions.show(event)
        for damage in audio.damage:
            print_warning(f"{file}: {damage}")
        return captions.lost_speech

    try:
        raise Exit(int(asyncio.run(run())))
    except AuricleError as error:
        raise AuricleError(error.code, f"{file}: {error}") if error.code == "not_audio" else error from None
