"""The deployment that recognizes speech for all sessions."""

from ..speech.engines import Capabilities
from ..speech.jobs import Job, Result
from ..speech.settings import Settings
from .scheduler import Scheduler


class Transcriber:
    """Serve sends a replica no work until its constructor, which runs a real inference, has returned."""

    def __init__(self, settings: Settings) -> None:
        self._engine = settings.load_engine()
        self._scheduler = Scheduler(self._engine, settings.worker_count)

    async def capabilities(self) -> Capabilities:
        return self._engine.capabilities

    async def run(self, job: Job) -> Result:
        return await self._scheduler.run(job)
