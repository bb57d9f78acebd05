"""Seats for sessions in actors that are ready before a caller needs one. Starting an actor takes seconds."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..speech.logs import log
from ..speech.settings import Settings
from .calls import ActorHandle, in_background

MIN_ACTORS = 2  # So that one's sessions have somewhere to go at once if it dies.
RETRY_S = 1


def spreading(actor_class: Any, *arguments: object) -> Callable[[], ActorHandle]:
    """Starts each actor on the node that has the fewest. Ray's own SPREAD may put two on one."""
    placed: WeakKeyDictionary[ActorHandle, str] = WeakKeyDictionary()

    def start() -> ActorHandle:
        counts = Counter(placed.values())
        node = min((each["NodeID"] for each in ray.nodes() if each["Alive"]), key=counts.__getitem__)
        strategy = NodeAffinitySchedulingStrategy(node, soft=False)
        actor = actor_class.options(num_cpus=0, scheduling_strategy=strategy).remote(*arguments)
        placed[actor] = node
        return actor

    return start


class WarmPool:
    def __init__(
        self,
        settings: Settings,
        start_actor: Callable[[], ActorHandle],
        watch: Callable[[ActorHandle], Awaitable[None]],
    ) -> None:
        """`watch` runs for as long as an actor lives."""
        self.taken: dict[ActorHandle, int] = {}
        self._settings, self._start_actor, self._watch = settings, start_actor, watch
        self._starting = self._waiters = 0
        self._surplus_since = time.monotonic()
        self._available = asyncio.Event()

    async def fill(self) -> None:
        self._grow()
        while self._starting:
            await self._changed()

    async def emptied(self) -> None:
        while any(self.taken.values()):
            await self._changed()

    async def acquire(self) -> ActorHandle:
        self._waiters += 1
        try:
            self._grow()
            while not (
                free := [a for a, seats in self.taken.items() if seats < self._settings.sessions_per_actor]
            ):
                await self._changed()
            # After a peak the newest actors get no more sessions, so they can go.
            actor = min(free[: self._wanted], key=self.taken.__getitem__)
        finally:
            self._waiters -= 1
        self.taken[actor] += 1
        return actor

    def release(self, actor: ActorHandle) -> None:
        if actor in self.taken:
            self.taken[actor] -= 1
            self._available.set()

    def discard(self, actor: ActorHandle) -> None:
        if self.taken.pop(actor, None) is not None:
            ray.kill(actor)
            self._available.set()
            self._grow()

    def shrink(self) -> None:
        if len(self.taken) <= self._wanted:
            self._surplus_since = time.monotonic()
        elif time.monotonic() - self._surplus_since > self._settings.scale_down_s:
            idle = [actor for actor, seats in self.taken.items() if not seats]
            for actor in idle[::-1][: len(self.taken) - self._wanted]:
                self.discard(actor)

    @property
    def _wanted(self) -> int:
        settings = self._settings
        most = settings.max_sessions + settings.max_uploads
        seats = min(sum(self.taken.values()) + self._waiters + settings.warm_sessions, most)
        return max(-(-seats // settings.sessions_per_actor), MIN_ACTORS)

    async def _changed(self) -> None:
        self._available.clear()
        await self._available.wait()

    def _grow(self) -> None:
        for _ in range(self._wanted - len(self.taken) - self._starting):
            self._starting += 1
            in_background(self._add())

    async def _add(self) -> None:
        while True:
            actor = self._start_actor()
            try:
                await actor.warm_up.remote()
                break
            except RayError as error:
                log("error", "actor.failed_to_start", cause=str(error))
                await asyncio.sleep(RETRY_S)
        self._starting -= 1
        self.taken[actor] = 0
        self._available.set()
        with suppress(RayError):
            await self._watch(actor)
        self.discard(actor)
