import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..speech.errors import AuricleError
from .console import print_error, print_warning

bundles = Typer(help="Read and delete recorded sessions.", no_args_is_help=True)
Folder = Annotated[str, Argument(help="What the server was given as --record.")]
One = Annotated[str, Argument(help="The folder or URI of one bundle.")]


@bundles.command("list")
def list_bundles(folder: Folder) -> None:
    """Each bundle, with when it began, its call id, and whether it has audio."""
    from ..speech.bundles.archive import Archive, Bundle

    for bundle in map(Bundle, Archive(folder).bundles()):
        try:
            first, call_id = bundle.first, bundle.head.start.request.call_id
        except AuricleError as error:
            print_error(f"{bundle.uri}: {error}")
            continue
        audio = "audio" if first.has_audio else "no audio"
        print(bundle.uri, first.server_received_at, audio, repr(call_id) if call_id else "", sep="\t")


@bundles.command()
def show(path: One, as_json: Annotated[bool, Option("--json", help="As one document.")] = False) -> None:
    """A session's timeline."""
    from ..speech.bundles import timeline
    from ..speech.bundles.archive import Bundle

    bundle = Bundle(path)
    for line in (
        [json.dumps(timeline.summary(bundle), ensure_ascii=False)] if as_json else timeline.lines(bundle)
    ):
        print(line)
    if bundle.damage:
        print_warning(bundle.damage)


@bundles.command()
def audio(
    path: One,
    target: Annotated[Path, Argument(help="A new WAV file.")],
    track: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Write a session's audio as the engine heard it."""
    from ..speech.bundles.archive import Bundle
    from ..speech.bundles.audio import export_audio

    export_audio(Bundle(path), target, track)


@bundles.command()
def delete(folder: Folder, session_id: str) -> None:
    """Delete all that was recorded of a session."""
    from ..speech.bundles.archive import Archive

    if not (count := Archive(folder).delete(session_id)):
        raise AuricleError("unknown_session", f"{folder} has no bundle of this session.")
    print(f"Bundles deleted: {count}")


@bundles.command()
def prune(
    folder: Folder, days: Annotated[int, Option(min=0, max=36_500, help="Whole days to keep.")]
) -> None:
    """Delete old bundles, as a running server does each hour."""
    from ..speech.bundles.archive import Archive

    print(f"Bundles deleted: {Archive(folder).prune(datetime.now(UTC).date() - timedelta(days))}")
