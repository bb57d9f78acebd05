"""Messages go to stderr, so that stdout holds only results."""

from rich.console import Console
from rich.text import Text

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_error(message: str) -> None:
    stderr.print(Text.assemble(("error: ", "bold red"), message))


def print_warning(message: str) -> None:
    stderr.print(Text.assemble(("warning: ", "yellow"), message))
