"""The way from a session's actor to one model's transcribers."""

import asyncio
from collections import Counter
from contextlib import nullcontext

from ray.exceptions import RayError
from ray.serve.handle import DeploymentHandle

from ..speech.errors import AuricleError
from ..speech.jobs import Job, Result
from . import hotline
from .calls import in_background

MAX_DEATHS = 3  # Of transcribers that had one utterance. It may be what kills them, and must not kill all.
REMEMBERED_UTTERANCES = 1_000


class Route:
    """Through Serve, unless there is only one replica to choose from and it is on this node."""

    def __init__(self, transcribers: DeploymentHandle) -> None:
        self._transcribers = transcribers
        self._address: str | None = None
        self._deaths: Counter[str] = Counter()
        self._one_suspect = asyncio.Lock()

    async def find(self) -> None:
        only = await self._transcribers.only_replica.remote()
        if only and hotline.dial(address := hotline.address_of(only)):
            self._address = address

    async def run(self, job: Job) -> Result:
        """If a transcriber dies, the job goes to another, or waits for its replacement.

        Such jobs are sent again one at a time, so that the one at fault does not take the others with it.
        Their utterances get no more partials, each of which could kill one more.
        """
        utterance = job.request.utterance_id
        while (deaths := self._deaths[utterance]) < (1 if job.expires_in_ms else MAX_DEATHS):
            try:
                async with self._one_suspect if deaths else nullcontext():
                    return await self._send(job)
            except RayError, AuricleError:
                self._deaths[utterance] = deaths + 1
                if len(self._deaths) > REMEMBERED_UTTERANCES:
                    del self._deaths[next(iter(self._deaths))]
        return Result(job.id, None, f"The transcriber died {deaths} times while it had this utterance.")

    async def _send(self, job: Job) -> Result:
        if line := self._address and hotline.dial(self._address):
            return await line.call("run", job, stoppable=True)
        # An utterance's jobs go to the replica that has its stream.
        response = self._transcribers.options(session_id=job.request.utterance_id).run.remote(job)
        try:
            result = await response
        except asyncio.CancelledError:
            response.cancel()
            raise
        if self._address:  # Its replacement is up.
            self._address = None
            in_background(self.find())
        return result
