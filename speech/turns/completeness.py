"""Semantic end of turn: how long a pause must last, given the words before it."""

import re
from typing import Literal, NamedTuple

from ..engines import Expectation, Transcript

Eagerness = Literal["low", "medium", "high"]


class Waits(NamedTuple):
    complete_ms: int
    unfinished_ms: int


WAITS: dict[Eagerness, Waits] = {
    "high": Waits(192, 2_000),
    "medium": Waits(320, 4_000),
    "low": Waits(800, 8_000),
}
UNKNOWN_MS = 1_500  # While the early transcript is on its way.

# Whisper ends nearly everything with a full stop, so the last word says more than the punctuation.
_LEADS_ON = re.compile(
    r"(\b(a|an|the|my|your|our|their|its|and|or|but|because|if|unless|although|whether|than|as"
    r"|to|of|for|with|from|at|into|about|by|i|we|they|he|she|i'm|i'd|i'll|it's|that's|very|um+|uh+|er+m?)"
    r"|\b(name|number|address|code|e-?mail|problem|question) (is|was)"
    r"|因为|因為|所以|但是|可是|不过|不過|而且|然后|然後|如果|还有|還有|或者|还是|還是|就是|那个|那個|这个|這個"
    r"|比如|我想|我要|觉得|覺得|[和跟与與把被从從给給呃])[.。]?$",
    re.IGNORECASE,
)
_TRAILS_OFF = ("...", "…", ",", "，", "、", "-", "—", ":", "：")


def is_complete(text: str) -> bool:
    return not (text.endswith(_TRAILS_OFF) or _LEADS_ON.search(text[-40:]))


def silence_wait_ms(eagerness: Eagerness, early: Transcript | None, expect: Expectation | None) -> int:
    if early is None:
        return UNKNOWN_MS
    waits = WAITS[eagerness]
    return waits.complete_ms if is_complete(early.text) else waits.unfinished_ms
