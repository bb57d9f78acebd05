"""Nothing of one caller stays in an actor, and nothing of the server is open to other hosts."""

import asyncio
import gc
import ipaddress
import types
from contextlib import suppress
from types import SimpleNamespace

import grpc
import httpx
import numpy as np
import psutil
import pytest

from auricle.actors.hosted import Placement
from auricle.actors.session import SessionActor
from auricle.actors.setup import Setup
from auricle.speech.contract import Frame
from auricle.speech.engines import Transcript
from auricle.speech.events import Final
from auricle.speech.gate.policy import Policy
from auricle.speech.jobs import Job, Result
from auricle.speech.messages import Close, Open, Playing
from auricle.speech.profiles import VadProfile
from auricle.speech.profiles.choice import Pair, Steering
from auricle.speech.session import Frames, Session
from auricle.speech.session.ticket import Ticket
from auricle.speech.settings import Settings
from tests.calls import call
from tests.driver import EVERYTHING, LIBRARY, PCM, SESSION_ID, Driver

MARKER = "xylophone"


def reachable(root):
    """All the data under `root`. Code and classes are left out, since they lead to everything."""
    found, waiting = {}, [root]
    while waiting:
        each = waiting.pop()
        if id(each) not in found and not isinstance(each, type | types.ModuleType):
            found[id(each)] = each
            waiting += (
                each.__closure__ or () if isinstance(each, types.FunctionType) else gc.get_referents(each)
            )
    return found.values()


def traces(*roots):
    """The kinds of a caller's data that can be reached."""
    found = set()
    for each in reachable(roots):
        if isinstance(each, str) and MARKER in each:
            found.add(each.rpartition(MARKER)[2].strip(" ."))
        elif isinstance(each, np.ndarray | bytes) and len(each) >= 640:
            found.add("audio")
    return found


def handle(**methods):
    return SimpleNamespace(**{name: SimpleNamespace(remote=method) for name, method in methods.items()})


async def test_an_ended_session_leaves_no_audio_prompt_or_text_in_its_actor(tmp_path):
    async def run(job):
        return Result(job.id, Transcript(f"{MARKER} text", language="en", confidence=1))

    async def save(ticket, store):
        return store.decision

    async def hold_session():
        request = Open(contract=PCM, transcription={"prompt": f"{MARKER} prompt"})
        ticket = Ticket(session_id=SESSION_ID, token_sha256="", owner="", trace_id="", request=request)
        shadow = Steering(defaults=Pair(vad=VadProfile(name="patient-v1", silence_ms=700)))
        await actor.open(ticket, f"{MARKER} token", Placement(Steering(), shadow))
        reply = Playing(state="finished", heard_text=f"{MARKER} reply")
        await actor.feed(SESSION_ID, 0, [reply, Frames(Driver().frames("weather", 1, "yes"))])
        events = []
        while not any(isinstance(event, Final) for event in events):
            events += await actor.events(SESSION_ID, 0, len(events), False)
        during = traces(actor)
        await actor.feed(SESSION_ID, 0, [Close()])
        await actor.finish(SESSION_ID)
        await actor.wind_up(SESSION_ID)
        assert during >= {"audio", "prompt", "text", "token", "reply"}

    def kinds_alive():
        gc.collect()
        return {
            id(each): type(each)
            for each in gc.get_objects()
            if isinstance(each, Session | Frame | Job | Final)
        }

    settings = Settings(record=str(tmp_path), keep_audio=True)
    transcribers = {None: handle(run=lambda job: asyncio.ensure_future(run(job)))}
    transcribers[None].options = lambda **_: transcribers[None]
    actor = SessionActor(
        Setup(settings, LIBRARY, Policy(name="test-v1"), handle(save=save), transcribers, {None: EVERYTHING})
    )
    before = kinds_alive()
    await hold_session()
    await asyncio.sleep(0.01)  # Cancelled tasks end.
    assert traces(actor) == set()
    assert kinds_alive().items() <= before.items()  # Nor does a timer, a task or a cache keep any.


async def test_the_next_sessions_get_neither_the_last_ones_language_nor_its_prompt(server):
    async def finals(**transcription):
        """Two at once, so that each of the server's actors has one."""
        calls = await asyncio.gather(
            *(call(server.url, "weather", transcription=transcription, gate=False) for _ in range(2))
        )
        return {
            (e.text, e.language, e.transcription_profile)
            for events in calls
            for e in events
            if isinstance(e, Final)
        }

    before = await finals()
    other = await finals(languages=["de"], prompt="ALLES IN GROSSEN BUCHSTABEN.")
    assert {language for _, language, _ in other} == {"de"}
    assert await finals() == before


def sockets(server):
    main = psutil.Process(server.process.pid)
    found = []
    for process in (main, *main.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            found += process.net_connections("inet")
    return found


def is_local(address):
    return ipaddress.ip_address(address.ip.removeprefix("::ffff:")).is_loopback


def refuses_strangers(target):
    """HAProxy's figures are served over HTTP, and each of Serve's replicas has a gRPC port."""
    with suppress(httpx.TransportError):
        return all(
            httpx.get(f"http://{target}/{path}", timeout=60).status_code == 401
            for path in ("metrics", "stats")
        )
    with grpc.insecure_channel(target) as channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=60)
    return refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_every_port_is_on_loopback_or_needs_rays_token(server):
    listening = {
        each.laddr for each in sockets(server) if not each.raddr and each.status in ("LISTEN", "NONE")
    }
    assert {server.port, server.settings["audiosocket_port"]} < {
        each.port for each in listening if is_local(each)
    }
    for address in (each for each in listening if not is_local(each)):
        assert refuses_strangers(f"127.0.0.1:{address.port}"), address


def test_the_server_talks_to_no_other_host_and_has_its_libraries_reports_off(server):
    peers = {each.raddr for each in sockets(server) if each.raddr}
    assert peers and [peer for peer in peers if not is_local(peer)] == []
    commands = []
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            commands += process.cmdline()
    # These two connect only for a moment, which a look at the sockets would miss.
    assert "--modules-to-load=UsageStatsHead" not in commands
    (raylet,) = (p for p in psutil.Process(server.process.pid).children() if p.name() == "raylet")
    assert raylet.environ()["ORT_DISABLE_TELEMETRY"] == "1"  # Its workers inherit it.
