"""A session on transcribers that one of its utterances kills."""

import asyncio
from types import SimpleNamespace

from ray.exceptions import RayActorError

from auricle.actors.route import MAX_DEATHS, Route
from auricle.speech.engines import Request, Transcript
from auricle.speech.jobs import Job, Result
from tests.driver import Driver
from tests.recordings import silence


class Transcribers:
    """One replica, which is replaced at once. All the jobs that it has die with it."""

    def __init__(self):
        self.deaths, self.run = 0, SimpleNamespace(remote=self._run)

    def options(self, session_id):
        return self

    async def _run(self, job):
        deaths = self.deaths
        await asyncio.sleep(0)
        self.deaths += deaths == self.deaths and job.request.utterance_id.endswith("main-1")
        await asyncio.sleep(0)
        if self.deaths > deaths:
            raise RayActorError
        return Result(job.id, Transcript("hello"))


async def test_an_utterance_that_kills_transcribers_is_given_up_and_the_call_goes_on():
    route, driver = Route(transcribers := Transcribers()), Driver()
    frames = driver.frames("story", 1, "weather", 1)
    for start in range(0, len(frames), 5):
        driver.send(frames[start : start + 5])
        while jobs := driver.take("partial", "early", "final"):
            for result in await asyncio.gather(*map(route.run, jobs)):
                driver.give(result)
    assert driver.endings == ["segment.replay_required", "transcript.final"]
    assert transcribers.deaths == MAX_DEATHS == 3


async def test_the_jobs_that_died_beside_it_are_answered():
    route = Route(transcribers := Transcribers())
    jobs = [Job(name, "final", Request(silence(0), name)) for name in ("before", "main-1", "after")]
    before, killer, after = await asyncio.gather(*map(route.run, jobs))
    assert (before.transcript, killer.transcript, after.transcript) == (
        Transcript("hello"),
        None,
        Transcript("hello"),
    )
    assert "died 3 times" in killer.error and transcribers.deaths == 3
