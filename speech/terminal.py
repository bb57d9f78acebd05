"""Messages and progress go to stderr, so that stdout holds only results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much is done. Only a terminal shows the bar."""
    from rich.markup import escape
    from rich.progress import Progress

    hidden = not stderr.is_terminal
    with Progress(console=stderr, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
