"""What a server's processes cost."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

QUIET_CORES = 0.7  # A backlog takes a whole core, and dozens of idle actors half of one.


@dataclass(frozen=True)
class Cores:
    transcriber: float
    """A peer is one process, so this is all of it."""
    plumbing: float
    generator: float
    others: float
    """The rest of the machine. Unless it is near 0, the step was disturbed."""


class Meter:
    """Counts CPU time from its creation."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._before = self._server_seconds()
        self._began, self._own, self._machine = time.monotonic(), time.process_time(), _machine_seconds()

    def read(self) -> Cores:
        used = {p: seconds - self._before.get(p, 0) for p, seconds in self._server_seconds().items()}
        server, own = sum(used.values()), time.process_time() - self._own
        others = max(_machine_seconds() - self._machine - server - own, 0)
        wall = time.monotonic() - self._began
        transcriber = sum(seconds for p, seconds in used.items() if len(used) == 1 or _transcribes(p))
        return Cores(transcriber / wall, (server - transcriber) / wall, own / wall, others / wall)

    def _server_seconds(self) -> dict[psutil.Process, float]:
        seconds = {}
        for process in _family(self._pid):
            with suppress(psutil.NoSuchProcess):
                seconds[process] = sum(process.cpu_times()[:2])
        return seconds


def memory_mb(pid: int) -> float:
    """PSS, which counts a shared page once."""
    total = 0
    for process in _family(pid):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def wait_until_quiet(pid: int, at_most_s: int = 60) -> None:
    """Until it has started its processes, or worked off the last step's backlog."""
    for _ in range(at_most_s):
        meter = Meter(pid)
        time.sleep(1)
        if (cores := meter.read()).transcriber + cores.plumbing < QUIET_CORES:
            return


def _family(pid: int) -> Iterator[psutil.Process]:
    yield (parent := psutil.Process(pid))
    yield from parent.children(recursive=True)


def _transcribes(process: psutil.Process) -> bool:
    """Ray puts a deployment's name in its process's title."""
    with suppress(psutil.NoSuchProcess):
        return "transcriber" in " ".join(process.cmdline()[:1]).lower()
    return False


def _machine_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system
