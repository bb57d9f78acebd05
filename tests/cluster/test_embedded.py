import asyncio
import os
import signal
import subprocess

import httpx
import psutil
import pytest

from auricle.client import AuricleError, connect
from auricle.speech.events import Terminal
from auricle.speech.gate.store import CommitStore
from benchmarks.server import AURICLE, Server
from tests.calls import KEY, call, pcm
from tests.driver import PCM, heard, said
from tests.fatal_engine import FATAL_PROMPT


def refusal(*arguments, **variables):
    command = [AURICLE, "serve", "--model", "base", *arguments]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=200)
    assert run.returncode == 1 and "Traceback" not in run.stderr
    return run.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
async def test_a_stop_signal_finishes_open_turns_and_leaves_no_process(stop, request, tmp_path):
    store_url = (
        request.getfixturevalue("new_database")() if stop == signal.SIGTERM else f"sqlite:///{tmp_path}/log"
    )
    with Server(max_sessions=1, warm_sessions=1, store_url=store_url) as server:
        async with connect(server.url, PCM, vad={"mode": "manual"}) as session:
            with pytest.raises(AuricleError, match="limit of 1 sessions") as busy:
                await connect(server.url, PCM).__aenter__()
            refused = httpx.post(f"{server.url}/v1/sessions", json={"contract": PCM.model_dump()}, timeout=60)
            assert (refused.status_code, refused.headers["Retry-After"], busy.value.retry_after_s) == (
                503,
                "5",
                5,
            )
            await session.send(pcm("weather"))
            await asyncio.sleep(1)
            family = psutil.Process(server.process.pid).children(recursive=True)
            # A terminal signals the whole process group, a service manager the main process.
            (os.killpg if stop == signal.SIGINT else os.kill)(server.process.pid, stop)
            events = [event async for event in session]
        assert (heard(events), events[-1].reason) == (said("weather"), "shutdown")
        assert server.process.wait(30) == 0
        assert "Traceback" not in server.log
    (hold,) = CommitStore(store_url).read(0, ["commit", "confirm"], 10).decisions
    assert (hold.position, hold.end_reason) == (events[-2].position, "close")
    assert [reason.check for reason in hold.reasons] == ["cut"]
    assert len(family) > 5
    assert [process for process in psutil.wait_procs(family, 3)[1] if process.status() != "zombie"] == []


async def test_an_utterance_that_kills_transcribers_is_given_up_and_the_next_caller_is_served(tmp_path):
    deaths, turn = tmp_path / "deaths", ("weather", 1)
    with Server(
        api_key=KEY, engine="tests.fatal_engine:FatalEngine", model=deaths, warm_sessions=1
    ) as server:
        fatal = {"prompt": FATAL_PROMPT, "final_timeout_ms": 120_000}
        events = await call(server.url, *turn, speed=1, transcription=fatal)
        (ending,) = [event for event in events if isinstance(event, Terminal)]
        assert ending.type == "segment.replay_required" and "died 3 times" in ending.message
        assert heard(await call(server.url, *turn, transcription=fatal | {"prompt": ""})) == ["hello"]
    assert len(deaths.read_text().splitlines()) in (3, 4)  # A partial may be on its way with the first.


def test_the_http_ports_are_on_loopback(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    addresses = {
        c.laddr for process in family for c in process.net_connections("tcp") if c.status == "LISTEN"
    }
    assert {address.ip for address in addresses if address.port == server.port} == {"127.0.0.1"}


def test_another_address_needs_a_key():
    assert "AURICLE_API_KEY" in refusal("--host", "0.0.0.0")


def test_a_port_in_use_is_named(server):
    assert "already in use" in refusal("--port", str(server.port))


def test_an_engine_that_cannot_run_stops_the_start_with_its_cause():
    stderr = refusal("--engine", "json:JSONDecoder", "--port", str(Server().port))
    assert "could not start" in stderr and "json:JSONDecoder" in stderr.splitlines()[-1]
