"""The `auricle` command. Each command imports what it needs when it runs, so that help is quick."""

import typer

from ..speech.errors import AuricleError
from .bundles import bundles
from .clips import clips
from .console import print_error
from .evaluate import evaluate
from .profiles import profiles
from .replay import replay
from .rollout import rollout
from .serve import serve
from .stream import stream
from .transcribe import transcribe
from .tune import tune

app = typer.Typer(
    help="A self-hosted speech front end for voice agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve, stream, transcribe, replay, rollout, profiles):
    app.command()(command)
app.command("eval")(evaluate)
app.command()(tune)
app.add_typer(bundles, name="bundles")
app.add_typer(clips, name="clips")


def main() -> None:
    try:
        app()
    except AuricleError as error:
        print_error(error.message)
        raise SystemExit(1) from None
