"""Errors and warnings, as the commands print them."""

from rich.text import Text

from ..speech.terminal import stderr


def print_error(message: str) -> None:
    stderr.print(Text.assemble(("error: ", "bold red"), message))


def print_warning(message: str) -> None:
    stderr.print(Text.assemble(("warning: ", "yellow"), message))
