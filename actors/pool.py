"""Session actors that are ready before a caller needs one. Starting one takes over a second."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import RayError

ActorHandle = Any  # Ray's own type does not let a checker see that calls can be awaited.
SHRINK_AFTER_S = 300
RETRY_S = 1
logger = logging.getLogger("ray.serve")


class WarmPool:
    def __init__(self, start_actor: Callable[[], ActorHandle], spare: int) -> None:
        self._start_actor = start_actor
        self._spare = spare
        # The actor used last is used next, so the surplus after a peak stays idle and can go.
        self._idle: list[ActorHandle] = []
        self._retirements: dict[ActorHandle, asyncio.TimerHandle] = {}
        self._starting: set[asyncio.Task[None]] = set()
        self._waiters = 0
        self._available = asyncio.Event()

    async def fill(self) -> None:
        self._grow()
        await asyncio.gather(*self._starting)

    async def acquire(self) -> ActorHandle:
        self._waiters += 1
        try:
            while not self._idle:
                self._grow()
                self._available.clear()
                await self._available.wait()
        finally:
            self._waiters -= 1
        actor = self._idle.pop()
        self._retirements.pop(actor).cancel()
        self._grow()
        return actor

    def release(self, actor: ActorHandle) -> None:
        self._idle.append(actor)
        self._retirements[actor] = asyncio.get_running_loop().call_later(SHRINK_AFTER_S, self._retire, actor)
        self._available.set()

    def _retire(self, actor: ActorHandle) -> None:
        if len(self._idle) > self._spare:
            self._idle.remove(actor)
            del self._retirements[actor]
            ray.kill(actor)

    def _grow(self) -> None:
        # Spares would slow the start of the actors that callers are waiting for, so they come afterwards.
        for _ in range((self._waiters or self._spare) - len(self._idle) - len(self._starting)):
            self._starting.add(asyncio.create_task(self._add()))

    async def _add(self) -> None:
        while True:
            actor = self._start_actor()
            try:
                await actor.warm_up.remote()
                break
            except RayError:
                logger.exception("A session actor failed to start.")
                await asyncio.sleep(RETRY_S)
        self._starting.discard(asyncio.current_task())
        self.release(actor)
