"""Notices when most callers fare badly at once, which one bad line or one bad client cannot bring about."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import NamedTuple

WINDOW_MS = 90_000
MIN_CALLERS = 3
REORDERED_FRAMES_A_FAULT = 25

STORMS: dict[str, Callable[[Counter[str]], bool]] = {
    "empty finals": lambda n: n["empty"] >= max(6, 0.8 * n["turns"]),
    "endless noise": lambda n: n["noise"] >= max(2, 0.5 * n["turns"]),
    "disorder": lambda n: n["disorder"] + n["frames:reordered"] / REORDERED_FRAMES_A_FAULT >= 20,
    "timeouts": lambda n: n["timeouts"] >= max(2, 0.5 * n["turns"]),
}
WATCHED = ("turns", "empty", "noise", "disorder", "frames:reordered", "timeouts")


class Window:
    """One session's latest counts."""

    def __init__(self) -> None:
        self._entries: deque[tuple[float, Counter[str]]] = deque()
        self._sum: Counter[str] = Counter()

    def add(self, counts: Counter[str], now: float) -> None:
        if watched := +Counter({name: counts[name] for name in WATCHED}):
            self._entries.append((now, watched))
            self._sum += watched

    def counts(self, now: float) -> Counter[str]:
        while self._entries and self._entries[0][0] < now - WINDOW_MS:
            self._sum -= self._entries.popleft()[1]
        return self._sum


class Witness(NamedTuple):
    """A session that is going on."""

    owner: str
    caller: str
    counts: Counter[str]


def find_storm(witnesses: Iterable[Witness]) -> str | None:
    """Each key has one vote, however many sessions it opens, and within it so has each caller."""
    callers: dict[str, dict[str, Counter[str]]] = {}
    for owner, caller, counts in witnesses:
        if counts:
            callers.setdefault(owner, {}).setdefault(caller, Counter()).update(counts)
    for storm, is_hit in STORMS.items():
        hits = [[is_hit(counts) for counts in owned.values()] for owned in callers.values()]
        if (hit := sum(map(sum, hits))) >= MIN_CALLERS and fmean(map(fmean, hits)) > 0.5:
            return f"A storm of {storm}, for {hit} of {sum(map(len, hits))} callers."
    return None
