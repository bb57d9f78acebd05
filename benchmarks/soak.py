"""Memory over one session with eight hours of audio, and over a thousand sessions in a row.

python -m benchmarks.soak CORPUS
"""

import argparse
import asyncio
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from auricle.client import Contract, connect, events
from auricle.speech.clips.clip import to_pcm

from .corpus import RATE, read_clips
from .server import Server

PCM = Contract(codec="pcm_s16le", sample_rate_hz=RATE, frame_duration_ms=100)
PARTS = ("Ingress", "SessionDirectory", "SessionActor", "Transcriber", "CommitLog")
UTTERANCE_EVERY_S = 30


def report(server: Server, label: str) -> None:
    sizes = (sum(process.memory_full_info().uss for process in server.processes(part)) for part in PARTS)
    print(
        f"{label:>28}",
        *(f"{size / 2**20:{len(part)}.0f}" for part, size in zip(PARTS, sizes, strict=True)),
        flush=True,
    )


async def long_session(server: Server, clips: list[np.ndarray], hours: int) -> None:
    async def send() -> None:
        for stretch in islice(cycle(stretches), hours * 3_600 // UTTERANCE_EVERY_S):
            await session.send(stretch)
        await session.close()

    hiss = np.random.default_rng(0).normal(0, 0.001, UTTERANCE_EVERY_S * RATE).astype(np.float32)
    stretches = [to_pcm(hiss + np.pad(clip, (RATE, len(hiss) - len(clip) - RATE))) for clip in clips]
    finals, hour, began = 0, 1, time.monotonic()
    async with connect(server.url, PCM) as session, asyncio.TaskGroup() as tasks:
        tasks.create_task(send())
        async for event in session:
            finals += isinstance(event, events.Final)
            if isinstance(event, events.Final) and event.end_ms > 1000 * (3_600 * hour - UTTERANCE_EVERY_S):
                report(server, f"hour {hour}, {finals} finals")
                hour += 1
    print(f"It took {time.monotonic() - began:.0f} s.")


async def many_sessions(server: Server, clips: list[np.ndarray], sessions: int) -> None:
    finals, opens_ms = 0, []
    for number, clip in enumerate(islice(cycle(clips), sessions), 1):
        began = time.monotonic()
        async with connect(server.url, PCM) as session:
            opens_ms.append(1000 * (time.monotonic() - began))
            await session.send(to_pcm(clip))
            await session.close()
            finals += any([isinstance(event, events.Final) async for event in session])
        if number % (sessions // 5) == 0:
            report(server, f"{number} sessions, {finals} with text")
    print("Opening took {:.0f} ms (median), and {:.0f} ms at p99.".format(*np.percentile(opens_ms, [50, 99])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--hours", type=int, default=8)
    parser.add_argument("--sessions", type=int, default=1_000)
    args = parser.parse_args()
    clips = [clip.audio() for clip in read_clips(args.corpus / "telephone") if clip.labels["duration_s"] < 3]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as bundles, Server(record=bundles, resume_window_s=10) as server:
        print(f"Ready after {time.monotonic() - began:.1f} s.")
        print(f"{'Private memory, MB':>28}", *PARTS)
        asyncio.run(long_session(server, clips, args.hours))
        asyncio.run(many_sessions(server, clips, args.sessions))


if __name__ == "__main__":
    main()
