import asyncio
import os
import secrets
import sys
from subprocess import PIPE

import pytest

from auricle.actors import hotline
from auricle.speech.errors import AuricleError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere all calls go through Ray")


class Target:
    def __init__(self):
        self.released, self.outcomes = asyncio.Event(), asyncio.Queue()

    async def echo(self, value):
        return value

    async def refuse(self):
        raise AuricleError("fenced", "No.")

    async def wait(self, name):
        try:
            await self.released.wait()
        finally:
            self.outcomes.put_nowait((name, self.released.is_set()))


@pytest.fixture
def address():
    return f"\0auricle-test-{secrets.token_hex(8)}"


async def test_results_and_errors_reach_their_callers_past_a_call_that_waits(address):
    assert hotline.dial(address) is None
    await hotline.answer(target := Target(), address)
    line, large = hotline.dial(address), bytes(3 << 20)
    waiting = asyncio.create_task(line.call("wait", "slow"))
    assert await asyncio.gather(line.call("echo", large), line.call("echo", 2)) == [large, 2]
    with pytest.raises(AuricleError, match="No"):
        await line.call("refuse")
    assert hotline.dial(address) is line and not waiting.done()
    target.released.set()
    await waiting


async def test_cancelling_stops_only_a_stoppable_call(address):
    await hotline.answer(target := Target(), address)
    line = hotline.dial(address)
    calls = [
        asyncio.create_task(line.call("wait", name, stoppable=name == "job")) for name in ("feed", "job")
    ]
    await asyncio.create_task(line.call("echo", None))
    for call in calls:
        call.cancel()
    assert await target.outcomes.get() == ("job", False)
    target.released.set()
    assert await target.outcomes.get() == ("feed", True)
    assert await line.call("echo", 1) == 1


async def test_the_death_of_the_other_process_interrupts_its_calls(address):
    listen = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind('\\0' + sys.argv[1]); s.listen()"
    command = [sys.executable, "-uc", f"{listen}; print(); input()", address[1:]]
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
    await process.stdout.readline()
    call = asyncio.create_task(hotline.dial(address).call("echo", 1))
    await asyncio.sleep(0)
    process.kill()
    await process.wait()
    with pytest.raises(AuricleError) as raised:
        await call
    assert (raised.value.code, hotline.dial(address)) == ("interrupted", None)


async def test_neither_end_talks_to_another_user(address, monkeypatch):
    await hotline.answer(Target(), address)
    line, stranger = hotline.dial(address), os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: stranger)
    with pytest.raises(AuricleError, match="died"):
        await line.call("echo", 1)
    assert hotline.dial(address) is None
