"""An engine as the scheduler sees it: a stream for each utterance, whose work comes in passes.

A stream's methods are coroutines that await only passes. So the scheduler can put one utterance aside
between any two passes, and run the like passes of several as one.
"""

from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .interface import Capabilities, Request, Transcript


@dataclass(frozen=True, eq=False)
class Pass[Item, Output]:
    """One utterance's part in one run of a model. Awaiting it gives the output for `item`."""

    run: Callable[[list[Item]], Sequence[Output]]
    item: Item
    share: float = 1
    """How much of a run it fills. Passes with the same `run` and `kind` go together while they fit."""
    kind: Hashable = None
    run_wide: Callable[[list[Item]], Sequence[Output]] | None = None
    """The same on the cores of `width` workers, for when that many are idle."""
    width: int = 1

    def __await__(self) -> Generator[Pass[Item, Output], Any, Output]:
        return (yield self)


async def blocking[Output](function: Callable[[], Output]) -> Output:
    """Any slow call, as a pass that nothing shares."""
    return await Pass(lambda _: [function()], None)


class Stream:
    """One utterance in an engine.

    Each request holds the utterance from its start, so that any replica can take it over, and the stream
    feeds its model only what it has not had. Requests may overlap, but none is shorter than an earlier one.
    """

    async def read(self, request: Request) -> Transcript:
        """The text so far. More audio may follow."""
        raise NotImplementedError

    async def finish(self, request: Request) -> Transcript:
        return await self.read(request)

    def close(self) -> None:
        """Called once, after its last request has ended in whatever way."""


class StreamEngine(Protocol):
    capabilities: Capabilities
    workers: int
    """How many passes it can run at once."""

    def open(self) -> Stream: ...
