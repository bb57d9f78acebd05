import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from ..speech.errors import AuricleError
from . import options
from .console import print_error, print_warning, stderr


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
    config: options.Config = None,
) -> None:
    """Transcribe recordings, without a server."""
    from ..speech.files.offline import run_session
    from ..speech.files.reader import open_audio
    from ..speech.files.transcript import FileTranscript
    from ..speech.messages import Open
    from ..speech.profiles import transcription_changes
    from ..speech.settings import Settings

    settings = Settings.load(config, model=model, engine=engine, device=device, profiles_dir=profiles_dir)
    library = settings.load_profiles()
    load_engine = cache(settings.load_engine)  # A mistyped file name should not wait for a download.
    targets = _targets(files, output_dir, format)
    profiles = {"vad_profile": vad_profile, "transcription_profile": transcription_profile}
    changes = transcription_changes(language, prompt, hotwords)
    if format == "text":
        changes["word_timestamps"] = False
    failed = False
    for path, target in zip(files, targets, strict=True):
        try:
            with open_audio(path) as audio:
                request = Open(contract=audio.contract.model_copy(update=profiles), transcription=changes)
                chunks = _with_progress(audio.chunks(), path.name, audio.duration_ms)
                events = run_session(chunks, request, library, load_engine(), settings.worker_count)
                transcript = FileTranscript(audio.damage)
                parts = transcript.render(transcript.finals(events), format, str(path))
                if format == "text" and target is None and len(files) > 1:
                    parts = (f"{path}: {line}" for line in parts)
                _write(parts, target)
            for damage in audio.damage:
                print_warning(f"{path}: {damage}")
        except AuricleError as error:
            if error.code not in ("not_audio", "bad_samples", "recognition_failed"):
                raise  # The next file would fare no better.
            print_error(f"{path}: {error}")
            failed = True
    raise Exit(int(failed))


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
    from rich.markup import escape
    from rich.progress import Progress

    shown = stderr.is_terminal
    with Progress(
        console=stderr, transient=True, disable=not shown, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(escape(name), total=total_ms)
        for chunk in chunks:
            bar.update(task, completed=chunk[0])
            yield chunk
