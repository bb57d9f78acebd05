"""A session's events on a terminal: a live line that changes, and finals that stay."""

import sys
from typing import Self

from rich.live import Live
from rich.text import Text

from ..speech import events
from .console import print_warning, stderr


class Captions:
    def __init__(self, *, as_json: bool) -> None:
        self.lost_speech = False
        self._as_json = as_json
        self._live = Live(
            Text(), console=stderr, transient=True, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
        )
        self._captions: dict[str, Text] = {}

    def __enter__(self) -> Self:
        if stderr.is_terminal and not self._as_json:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, event: events.AnyEvent) -> None:
        self.lost_speech |= isinstance(event, events.TimedOut | events.ReplayRequired)
        if self._as_json:
            print(event.model_dump_json(), flush=True)
            return
        match event:
            case events.Partial(text=text, stable_text=stable):
                self._captions[event.item_id] = Text.assemble(stable, (text[len(stable) :], "dim"))
            case events.Early():
                self._captions[event.item_id] = Text(event.text)
            case events.Terminal():
                self._captions.pop(event.item_id, None)
        self._live.update(Text(" ").join(self._captions.values()), refresh=self._live.is_started)
        match event:
            case events.Final():
                print(event.text, flush=True)
            case events.TimedOut() | events.ReplayRequired():
                print_warning(f"The speech at {event.start_ms / 1000:.1f} s has no final: {event.type}.")
            case events.Error(fatal=False):
                print_warning(event.message)
