"""Remote calls as their callers want them."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any

from ray.exceptions import RayError, RayTaskError

from .live import interrupted

ActorHandle = Any  # Ray's own type does not let a checker see that calls can be awaited.
_background: set[asyncio.Task[Any]] = set()


async def unwrap(call: Awaitable[Any]) -> Any:
    """Awaits a remote call, and raises its errors without Ray's wrapping."""
    try:
        return await call
    except RayError as wrapped:
        error: BaseException = wrapped
        while isinstance(error, RayTaskError):
            error = error.cause
        raise (interrupted() if isinstance(error, RayError) else error) from None


def in_background(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """For work whose failure, if it matters, shows in another way too."""
    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    return task
