"""Audio out: the agent's own voice, as chat completions."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .chat import router

__all__ = ["router"]


def __getattr__(name: str) -> Any:
    """The endpoints import the transport, which imports `Voice` from this package."""
    if name != "router":
        raise AttributeError(name)
    from .chat import router

    return router
