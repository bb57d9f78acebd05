"""Live callers on a cluster of three nodes with PostgreSQL, while its processes and nodes are killed.

python -m benchmarks.faults CORPUS
"""

import argparse
import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from random import Random

import httpx
import numpy as np
import psutil

from auricle.client import Contract, connect, events
from auricle.speech.clips.clip import to_pcm
from auricle.speech.contract import Framer
from auricle.speech.gate.policy import DEFAULT_NAME, Policy
from auricle.speech.messages import Close, Open
from auricle.speech.session import Frames, Session
from auricle.speech.session.offline import drive
from auricle.speech.settings import Settings
from tests.stores import postgres

from .cluster import Cluster, kill
from .corpus import RATE, Clip, read_clips
from .server import Server, titled

PCM = Contract(codec="pcm_s16le", sample_rate_hz=RATE)
KEY = "benchmark-key"
PAUSE_S = 1.2
EDGE_MS = 300  # Less than a turn's padding. Its edges move a little with what came before it.
SETTLE_S = 4
VICTIMS = {"Transcriber": 14, "SessionActor": 16, "Ingress": 14, "node": 6}  # In every 50 faults.
SESSION_ID = "0" * 32
POLICY = Policy(name=DEFAULT_NAME)


@dataclass(frozen=True)
class Line:
    """A clip followed by a pause, and the span of the one final that it gives without faults."""

    pcm: bytes
    start_ms: int
    end_ms: int


@dataclass
class Caller:
    said: list[tuple[float, Line]] = field(default_factory=list)
    """With the audio time at which each began."""
    told: list[tuple[float, events.Committed]] = field(default_factory=list)
    back_at: list[float] = field(default_factory=list)
    """When it had resumed after each interruption."""
    session_id: str = ""
    began: float = 0


def rehearse(clips: list[Clip], model: str) -> list[Line]:
    """The clips that make one commit under the default policy, so each is owed exactly that."""
    settings = Settings(model=model, device="cpu")
    engine, request = settings.load_engine(), Open(contract=PCM, transcription={"partials": False})
    lines = []
    for clip in clips:
        audio = np.pad(clip.audio(), (RATE // 5, int((PAUSE_S - 0.2) * RATE)))
        pcm = to_pcm(audio[: len(audio) // 320 * 320])
        session = Session(SESSION_ID, request, settings.load_profiles(), engine.capabilities, 0, POLICY)
        frames = Frames(list(Framer(PCM, SESSION_ID).frames(pcm)))
        heard = [event for _, event in drive(session, [(0, frames), (0, Close())], engine.submit)]
        endings = [event for event in heard if isinstance(event, events.Terminal)]
        if len(endings) == 1 and any(isinstance(event, events.Committed) for event in heard):
            lines.append(Line(pcm, endings[0].start_ms, endings[0].end_ms))
    return lines


async def talk(
    server: Server, lines: list[Line], random: Random, goes_on: Callable[[], bool], caller: Caller
) -> None:
    async def speak() -> None:
        frames, epoch = count(1), 0
        while goes_on():
            line, start_ms = random.choice(lines), sum(len(each.pcm) / 32 for _, each in caller.said)
            caller.said.append((start_ms, line))
            for start in range(0, len(line.pcm), 640):
                await asyncio.sleep(caller.began + next(frames) * 0.02 - time.monotonic())
                await session.send(line.pcm[start : start + 640])
                if session.opened.epoch != epoch:
                    epoch = session.opened.epoch
                    caller.back_at.append(time.monotonic())
        await session.close()

    async with connect(server.url, PCM, api_key=server.key) as session, asyncio.TaskGroup() as tasks:
        caller.session_id, caller.began = session.opened.session_id, time.monotonic()
        tasks.create_task(speak())
        async for event in session:
            if isinstance(event, events.Committed):
                caller.told.append((time.monotonic(), event))


async def check(server: Server, callers: list[Caller]) -> Counter[str]:
    """Compares the commit log with what was said, and with what each client was told."""
    log: defaultdict[str, list[dict]] = defaultdict(list)
    async with httpx.AsyncClient(base_url=server.url, headers=server.authorization, timeout=60) as http:
        page = {"position": 0, "decisions": [None]}
        while page["decisions"]:
            page = (await http.get("/v1/commits", params={"after": page["position"], "limit": 1_000})).json()
            for commit in page["decisions"]:
                log[commit["session_id"]].append(commit)
    tally: Counter[str] = Counter()
    for caller in callers:
        commits, starts = log[caller.session_id], [start_ms for start_ms, _ in caller.said]
        owners = [int(np.searchsorted(starts, (c["start_ms"] + c["end_ms"]) / 2)) - 1 for c in commits]
        tally["utterances"] += len(starts)
        tally["lost"] += len(starts) - len(set(owners))
        tally["doubled or split"] += len(owners) - len(set(owners))
        tally["out of order"] += sum(later < earlier for earlier, later in pairwise(owners))
        tally["clients told otherwise"] += [c["position"] for c in commits] != [
            e.position for _, e in caller.told
        ]
        for owner, commit in zip(owners, commits, strict=True):
            start_ms, line = caller.said[owner]
            late_ms = commit["start_ms"] - start_ms - line.start_ms
            tally["cut short"] += max(late_ms, start_ms + line.end_ms - commit["end_ms"]) > EDGE_MS
    return tally


async def wait_until_whole(cluster: Cluster) -> None:
    """Until each kind of process has a spare again, and those that are new have had time to start."""
    calm_since = time.monotonic()
    while time.monotonic() - calm_since < 1:
        await asyncio.sleep(0.5)
        processes = await asyncio.to_thread(cluster.processes)
        is_whole = all(len(titled(processes, name)) >= 2 for name in VICTIMS if name != "node")
        if not is_whole or titled(processes, r"\S*(initialize_and_get_metadata|__init__|warm_up)"):
            calm_since = time.monotonic()


def strike(cluster: Cluster, victim: str, random: Random) -> None:
    if victim == "node":
        raylet = random.choice(cluster.worker_nodes())
        kill([raylet, *raylet.children(recursive=True)])
    else:
        kill([max(titled(cluster.processes(), victim), key=lambda process: _busyness(process, random))])


def _busyness(process: psutil.Process, random: Random) -> float:
    """An idle spare's death would show nothing."""
    with suppress(psutil.Error):
        return process.cpu_percent(0.2) + random.random()
    return 0


async def run(cluster: Cluster, server: Server, lines: list[Line], args: argparse.Namespace) -> None:
    random, callers = Random(args.seed), [Caller() for _ in range(args.callers)]
    plan = random.sample(
        [name for name, n in VICTIMS.items() for _ in range(n * -(-args.faults // 50))], args.faults
    )
    faults: list[tuple[float, str]] = []

    def goes_on() -> bool:
        return not is_over or sum(len(caller.said) for caller in callers) < args.utterances

    is_over = False
    async with asyncio.TaskGroup() as tasks:
        for caller in callers:
            tasks.create_task(talk(server, lines, Random(random.random()), goes_on, caller))
        for victim in plan:
            await wait_until_whole(cluster)
            await asyncio.sleep(random.uniform(0, 1))
            await asyncio.to_thread(strike, cluster, victim, random)
            faults.append((time.monotonic(), victim))
            print(f"{len(faults)}: {victim}", end=" ", flush=True)
            await asyncio.sleep(SETTLE_S)
        is_over = True
    print(
        f"\n{len(faults)} faults;",
        ", ".join(f"{n} {what}" for what, n in (await check(server, callers)).items()),
    )
    report_recovery(faults, callers)


def report_recovery(faults: list[tuple[float, str]], callers: list[Caller]) -> None:
    """What follows a fault, up to the next one, is put down to it."""
    waits = [(c.began + e.end_ms / 1000, at - c.began - e.end_ms / 1000) for c in callers for at, e in c.told]
    print(f"Median wait for a commit: {np.median([w for _, w in waits]):.2f} s")
    by_victim = defaultdict(list)
    for (at, victim), (until, _) in pairwise([*faults, (float("inf"), "")]):
        back = [each - at for caller in callers for each in caller.back_at if at <= each < until]
        wait = [seconds for ended, seconds in waits if at - 1 <= ended < until - 1]
        by_victim[victim].append((max(back, default=np.nan), max(wait, default=np.nan)))
    for victim, rows in by_victim.items():
        back, wait = (column[~np.isnan(column)] for column in np.array(rows).T)
        resumed = f"all back in {np.median(back):.1f} s, at most {back.max():.1f}" if len(back) else "none"
        print(
            f"{victim}: {len(rows)} kills; sessions interrupted by {len(back)}: {resumed}; "
            f"longest wait for a commit {np.median(wait):.1f} s, at most {wait.max():.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="base")
    for name, default in (("callers", 6), ("utterances", 1_000), ("faults", 50), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    clips = [clip for clip in read_clips(args.corpus / "telephone") if clip.labels["duration_s"] < 3]
    lines = rehearse(clips, args.model)
    with postgres() as new_database, Cluster(2, 3) as cluster:
        settings = {"model": args.model, "store_url": new_database(), "api_key": KEY}
        with Server(cluster, min_replicas=2, max_replicas=2, **settings) as server:
            asyncio.run(run(cluster, server, lines, args))


if __name__ == "__main__":
    main()
