"""The deployment that recognizes speech for all sessions, and the rule by which Serve scales it."""

import asyncio
import math
from typing import Any

from ray.serve.config import AutoscalingContext

from ..speech.engines import Capabilities
from ..speech.jobs import Job, Result
from ..speech.scheduling.load import COMFORTABLE
from ..speech.settings import Settings
from . import hotline
from .calls import ActorHandle


class Transcriber:
    """Serve sends a replica no work until its constructor, which runs a real inference, has returned."""

    async def __init__(self, settings: Settings) -> None:
        self._engine = settings.load_engine()
        self._is_alone = max(settings.min_replicas, settings.max_replicas or 0) == 1
        if self._is_alone:
            await hotline.answer(self, hotline.address_of(hotline.own_actor()))

    async def only_replica(self) -> ActorHandle | None:
        return hotline.own_actor() if self._is_alone else None

    async def capabilities(self) -> Capabilities:
        return self._engine.capabilities

    async def run(self, job: Job) -> Result:
        return await asyncio.wrap_future(self._engine.submit(job))

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {"offered": self._engine.offered}


def wanted_replicas(context: AutoscalingContext) -> tuple[int, dict[str, Any]]:
    """By the work offered. Counting requests would miss the load that slowed partials hide."""
    offered = (context.aggregated_metrics or {}).get("offered", {})
    if not offered:
        return context.target_num_replicas, {}
    return max(math.ceil(sum(offered.values()) / COMFORTABLE), 1), {}
