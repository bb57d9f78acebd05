"""Tells an agent that began reversible work on a caption when that caption no longer holds."""

from ..events import (
    CancelWork,
    Caption,
    Committed,
    Decision,
    EarlyWithdrawn,
    Final,
    ItemEvent,
    Rejected,
    Terminal,
)
from ..text.stability import bare_units


class Speculation:
    def __init__(self) -> None:
        self._shown: dict[str, str] = {}

    def observe(self, event: ItemEvent | Decision) -> CancelWork | None:
        shown, stands = self._shown.get(event.item_id), True
        match event:
            case Caption() | Final():
                self._shown[event.item_id] = event.text
                # The last word of a partial may be half a word.
                stands = "".join(bare_units(event.text)).startswith("".join(bare_units(shown or "")))
            case EarlyWithdrawn() | Terminal() | Rejected() | Committed():
                self._shown.pop(event.item_id, None)
                stands = isinstance(event, Committed)
        if shown is None or stands:
            return None
        return CancelWork(track=event.track, item_id=event.item_id, text=shown)
