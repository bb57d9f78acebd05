"""What a batch does to one item."""

from collections.abc import Callable
from typing import Any

from ...speech.errors import AuricleError

type Work[Item, Result] = Callable[[Item, Any], Result]
"""Called with an item and the engine, which is None for work that needs none."""


def attempt[Item, Result](work: Work[Item, Result], item: Item, engine: Any) -> Result | AuricleError:
    """Whatever the work raises fails this item alone."""
    try:
        return work(item, engine)
    except AuricleError as error:
        return error
    except Exception as error:
        return AuricleError("item_failed", f"{type(error).__name__}: {error}")
