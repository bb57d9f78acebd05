"""How busy a transcriber is, as shares of its workers' time, and so how often partials can be afforded."""

import math
from collections import defaultdict
from collections.abc import Callable

from ..jobs import JobClass

MEMORY_S = 6
COMFORTABLE = 0.6  # Beyond it partials slow down, and more replicas are wanted.
SLOWED = 1.2  # From this slowdown on, captions give up some accuracy to come in time.
MAX_SLOWDOWN = 2.2  # By default 1.3 s apart, so one that is late or tried again still comes within 2 s.
LATE_S = 0.15  # How long a partial may wait for a worker.
LATE_WEIGHT = 10
SATURATED = 0.72  # With finals alone taking this much, partials stop. Until then they get what is left.
FULL = 0.75  # With finals alone taking this much, no more sessions are admitted.


class LoadMeter:
    def __init__(self, workers: int, clock: Callable[[], float]) -> None:
        self._workers, self._clock = workers, clock
        self._shares: defaultdict[str, float] = defaultdict(float)
        self._updated_at = clock()
        self._partial_s = 0.0

    def add(self, job_class: JobClass, seconds: float | None) -> None:
        """None stands for a partial that was dropped, which is work offered all the same."""
        slowdown = self.slowdown
        if job_class == "partial":
            self._partial_s += 0 if seconds is None else 0.1 * (seconds - self._partial_s)
            seconds = (self._partial_s if seconds is None else seconds) * slowdown
        kind = "final" if job_class == "early" else job_class
        self._shares[kind] += (seconds or 0) / self._workers / MEMORY_S

    def add_wait(self, seconds: float) -> None:
        """Late partials tell of a rush within a second, long before the shares do."""
        self._shares["late"] = self._share("late") + max(seconds - LATE_S, 0) / self._workers / MEMORY_S

    @property
    def finals(self) -> float:
        return self._share("final")

    @property
    def live(self) -> float:
        """What finals and partials would take if none were slowed or dropped."""
        return self.finals + self._share("partial")

    @property
    def offered(self) -> float:
        return self.live + self._share("batch")

    @property
    def slowdown(self) -> float:
        to_fit = self._share("partial") / max(COMFORTABLE - self.finals, 1e-3)
        return min(max(to_fit, 1 + LATE_WEIGHT * self._share("late")), MAX_SLOWDOWN)

    @property
    def stops_partials(self) -> bool:
        return self.finals > SATURATED

    def _share(self, kind: str) -> float:
        now = self._clock()
        decay, self._updated_at = math.exp((self._updated_at - now) / MEMORY_S), now
        for each in self._shares:
            self._shares[each] *= decay
        return self._shares[kind]
