import asyncio

from auricle.actors.shadow import Shadow
from auricle.speech.engines import Capabilities
from auricle.speech.engines.streams import Stream
from auricle.speech.scheduling.open_streams import OpenStreams
from auricle.speech.scheduling.scheduler import Scheduler, Task
from auricle.speech.session import Frames
from tests.driver import Driver


class Engine:
    capabilities = Capabilities()
    open = Stream


async def test_a_shadows_jobs_take_neither_the_callers_partials_nor_its_stream():
    """The candidate ends the turn in a pause, after which the caller's goes on."""
    live, candidate = Driver(), Driver(vad_profile="semantic-v1", vad={"silence_ms": 200})
    asked = asyncio.Queue()

    async def transcribe(job):
        asked.put_nowait(job)
        await asyncio.Future()

    shadow = Shadow(candidate.session, live.session, transcribe)
    frames = live.frames("weather", 0.4)
    live.send(frames[:50])
    (partial,) = live.take("partial")
    for start in range(0, len(frames), 5):
        shadow.handle(Frames(frames[start : start + 5]))
    job = await asked.get()
    shadow.stop()

    scheduler, streams = Scheduler(1, lambda: 0), OpenStreams(Engine(), lambda: 0)
    scheduler.add(waiting := Task(partial))
    scheduler.add(Task(job))
    assert job.job_class == "shadow" and scheduler.next_step().tasks == [waiting]
    used = []
    for each in (partial, job, partial):
        with streams.stream_for(each) as stream:
            used.append(stream)
    assert used[0] is used[2] is not used[1]
