"""The way from a session's actor to one model's transcribers."""

import asyncio
from contextlib import suppress

from ray.exceptions import RayError
from ray.serve.handle import DeploymentHandle

from ..speech.errors import AuricleError
from ..speech.jobs import Job, Result
from . import hotline
from .calls import in_background

MAX_REROUTES = 4  # A job that itself kills transcribers must not go on to kill them all.


class Route:
    """Through Serve, unless there is only one replica to choose from and it is on this node."""

    def __init__(self, transcribers: DeploymentHandle) -> None:
        self._transcribers = transcribers
        self._address: str | None = None

    async def find(self) -> None:
        only = await self._transcribers.only_replica.remote()
        if only and hotline.dial(address := hotline.address_of(only)):
            self._address = address

    async def run(self, job: Job) -> Result:
        """If a transcriber dies, the job goes to another, or waits for its replacement."""
        for _ in range(0 if job.expires_in_ms else MAX_REROUTES):
            with suppress(RayError, AuricleError):
                return await self._send(job)
        return await self._send(job)

    async def _send(self, job: Job) -> Result:
        if line := self._address and hotline.dial(self._address):
            return await line.call("run", job, stoppable=True)
        response = self._transcribers.run.remote(job)
        try:
            result = await response
        except asyncio.CancelledError:
            response.cancel()
            raise
        if self._address:  # Its replacement is up.
            self._address = None
            in_background(self.find())
        return result
