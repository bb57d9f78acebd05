from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from ..speech.errors import AuricleError
from ..speech.terminal import progress_bar
from . import options
from .console import print_error, print_warning

FILE_ERRORS = {"not_audio", "bad_samples", "recognition_failed", "item_failed", "not_shared", "worker_died"}


def transcribe(
    files: Annotated[list[Path], Argument(help="Audio or video files.")],
    format: Annotated[
        Literal["text", "json", "srt", "vtt"], Option("--format", "-f", case_sensitive=False)
    ] = "text",
    output_dir: Annotated[
        Path | None, Option("--output-dir", "-o", help="Write one file for each here, not to stdout.")
    ] = None,
    language: options.Language = None,
    prompt: options.Prompt = None,
    hotwords: options.Hotwords = None,
    model: options.Model = None,
    engine: options.Engine = None,
    device: options.Device = None,
    vad_profile: options.VadProfile = "recording-v1",
    transcription_profile: options.TranscriptionProfile = "recording-v1",
    profiles_dir: options.ProfilesDir = None,
    address: options.Address = None,
    config: options.Config = None,
) -> None:
    """Transcribe recordings, without a server."""
    from ..cluster.batch import run_batch
    from ..speech.files.reader import open_audio
    from ..speech.files.recipe import Recipe
    from ..speech.profiles import transcription_changes
    from ..speech.settings import Settings

    settings = Settings.load(config, model=model, engine=engine, device=device, profiles_dir=profiles_dir)
    library = settings.load_profiles()
    changes = transcription_changes(language, prompt, hotwords)
    profile = library.pair(vad_profile, transcription_profile, 0).transcription.derive(changes)
    settings = settings.with_model(profile.model)
    recipe = Recipe(library, vad_profile, transcription_profile, changes, format)
    targets = dict(zip(files, _targets(files, output_dir, format), strict=True))
    failed = []

    def deliver(path: Path, parts: Iterable[str], damage: list[str]) -> None:
        if format == "text" and output_dir is None and len(files) > 1:
            parts = (f"{path}: {line}" for line in parts)
        _write(parts, targets[path])
        for note in damage:
            print_warning(f"{path}: {note}")

    def report(path: Path, error: AuricleError) -> None:
        if error.code not in FILE_ERRORS:
            raise error  # The next file would fare no better.
        print_error(f"{path}: {error}")
        failed.append(path)

    if address is None:
        load_engine = cache(settings.load_engine)  # A mistyped file name should not wait for a download.
        for path in files:
            try:
                with open_audio(path) as audio:
                    chunks = _with_progress(audio.chunks(), path.name, audio.duration_ms)
                    parts = recipe.stream(audio, chunks, str(path), load_engine())
                    deliver(path, parts, audio.damage)
            except AuricleError as error:
                report(path, error)
    else:
        named = [(str(path), path) for path in files]
        for (_, path), outcome in run_batch(
            recipe.whole, named, settings, address=address, label="Transcribing"
        ):
            if isinstance(outcome, AuricleError):
                report(path, outcome)
            else:
                deliver(path, *outcome)
    raise Exit(int(bool(failed)))


def _targets(files: list[Path], folder: Path | None, format: str) -> list[Path | None]:
    if folder is None:
        if len(files) > 1 and format in ("srt", "vtt"):
            raise AuricleError("bad_settings", "Subtitles for several files need --output-dir.")
        return [None] * len(files)
    sources: dict[Path, Path] = {}
    for path in files:
        target = folder / f"{path.stem}.{'txt' if format == 'text' else format}"
        if target in sources:
            raise AuricleError(
                "bad_settings", f"{sources[target]} and {path} would both be written to {target}."
            )
        sources[target] = path
    return list(sources)


def _write(parts: Iterable[str], target: Path | None) -> None:
    if target is None:
        for part in parts:
            print(part, end="", flush=True)
        return
    unfinished = target.with_name(f"{target.name}.part")  # A failure must not replace a good transcript.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("w", encoding="utf-8") as file:
            file.writelines(parts)
        unfinished.replace(target)
    except OSError as error:
        raise AuricleError("bad_settings", f"{target} cannot be written: {error.strerror}.") from None


def _with_progress(
    chunks: Iterable[tuple[float, bytes]], name: str, total_ms: float | None
) -> Iterator[tuple[float, bytes]]:
    with progress_bar(name, total_ms) as show:
        for chunk in chunks:
            show(chunk[0])
            yield chunk
