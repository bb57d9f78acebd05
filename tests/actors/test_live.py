import asyncio

import pytest

from auricle.actors import live
from auricle.actors.live import LiveSession
from auricle.actors.log import KEPT_EVENTS, EventLog
from auricle.actors.recorder import Recorder
from auricle.speech import events as e
from auricle.speech.engines import Transcript
from auricle.speech.errors import AuricleError
from auricle.speech.jobs import Result
from auricle.speech.messages import Close, Commit
from auricle.speech.session import Frames
from tests.driver import Driver


def start(resume_window_s=60, idle_s=60):
    async def transcribe(job):
        await answering.wait()
        return Result(job.id, Transcript("hello"))

    driver, answering = Driver(), asyncio.Event()
    machine = driver.session
    opened = e.Opened(
        session_id="", token="", contract=machine.contract, ack=machine.ack(), resume_window_s=resume_window_s
    )
    return LiveSession(machine, opened, transcribe, Recorder(None, None), idle_s), driver, answering


async def is_held(call):
    task = asyncio.create_task(call)
    await asyncio.sleep(0.01)
    return not task.done(), task


async def test_audio_waits_while_transcription_is_behind():
    session, driver, answering = start()
    await session.feed(0, [Frames(driver.frames(*("yes", 1) * 16))])
    held, feeding = await is_held(session.feed(0, [Frames(driver.frames(1))]))
    assert held
    answering.set()
    await feeding


async def test_input_waits_while_the_client_does_not_read():
    session, *_ = start()
    await session.feed(0, [Commit()] * (live.MAX_UNREAD_EVENTS + 1))
    held, feeding = await is_held(session.feed(0, [Commit()]))
    assert held
    await session.events(0, cursor=500)
    await feeding


@pytest.mark.parametrize("limit", ["resume_window_s", "idle_s"])
async def test_an_abandoned_session_finishes_its_turn_and_ends(limit):
    session, driver, answering = start(**{limit: 0.05})
    answering.set()
    await session.feed(0, [Frames(driver.frames("weather"))])
    if limit == "resume_window_s":
        session.disconnect(0)
    *_, final, closed = (await session.remains).log.after(0)
    assert (final.text, closed.reason) == ("hello", "abandoned")


@pytest.mark.parametrize(
    ("ingress", "ending"),
    [("lives", ("transcript.final", "idle")), ("dies", ("segment.replay_required", "close"))],
)
async def test_audio_that_stops_ends_the_turn_unless_the_ingress_has_died(ingress, ending, monkeypatch):
    async def read(cursor=0):
        while not session.remains.done():
            events = await session.events(0, cursor, is_socket=True)
            cursor += len(events)
            if ingress == "dies":
                return
            if any(isinstance(event, e.Terminal) for event in events):
                await session.feed(0, [Close()])

    monkeypatch.setattr(live, "PROBE_S", 0.05)
    session, driver, answering = start(resume_window_s=0.05)
    answering.set()
    frames = driver.frames("weather")[:60]
    await session.feed(0, [Frames(frames[:-1]), Frames(frames[-1:])])
    await read()
    *_, last, _closed = (await session.remains).log.after(0)
    assert (last.type, last.end_reason) == ending


async def test_a_quiet_session_whose_ingress_has_died_is_soon_let_go(monkeypatch):
    monkeypatch.setattr(live, "POLL_S", 0.02)
    session, *_ = start(resume_window_s=0.05)
    await session.events(0, 0, is_socket=True)
    assert (await asyncio.wait_for(session.remains, 5)).reason == "abandoned"


def test_the_log_is_bounded_and_says_so_rather_than_skip_events():
    log = EventLog()
    for cursor in range(1, KEPT_EVENTS + 3):
        log.extend([e.EmptyCommit(cursor=cursor, track="main")])
    assert len(log.after(2)) == KEPT_EVENTS
    with pytest.raises(AuricleError, match="Event 2 is gone"):
        log.after(1)


async def test_a_flood_is_slowed_to_the_send_rate_after_a_seconds_burst(monkeypatch):
    async def sleep(seconds):
        clock[0] += 1000 * seconds

    session, *_ = start()
    began = live.now_ms() + 60_000  # A quiet minute earns no more than the one second.
    clock = [began]
    monkeypatch.setattr(live, "now_ms", lambda: clock[0])
    monkeypatch.setattr(live.asyncio, "sleep", sleep)
    for _ in range(3 * live.MAX_FEEDS_PER_S):
        await session.feed(0, [])
    assert clock[0] - began == pytest.approx(2_000, abs=1)
