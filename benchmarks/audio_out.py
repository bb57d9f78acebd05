"""Audio out through the real server: exact bytes, time to first audio, drift, and many streams at once.

python -m benchmarks.audio_out
"""

import argparse
import asyncio
import base64
import hashlib
import json
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from auricle.speech.clips.clip import to_pcm

from .corpus import RATE, read_clips
from .server import Server

BYTES_PER_MS = 2 * RATE // 1000
SECRET = "secret"


@dataclass
class Reception:
    """Times are milliseconds since the request."""

    arrivals: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    digest: bytes = b""

    @property
    def buffered_ms(self) -> np.ndarray:
        """What a player that starts on the first chunk has left as each later one arrives."""
        return np.cumsum(self.sizes[:-1]) / BYTES_PER_MS - (np.array(self.arrivals[1:]) - self.arrivals[0])


async def receive(http: aiohttp.ClientSession, clip: str, *, whole: bool = True) -> Reception:
    reception, audio, began = Reception(), hashlib.sha256(), time.perf_counter()
    async with http.post("/chat/completions", json={"stream": True, "audio": {"voice": clip}}) as response:
        response.raise_for_status()
        async for line in response.content:
            if line.startswith(b"data: {") and b'"data":' in line:
                reception.arrivals.append(1000 * (time.perf_counter() - began))
                pcm = base64.b64decode(json.loads(line[6:])["choices"][0]["delta"]["audio"]["data"])
                reception.sizes.append(len(pcm))
                audio.update(pcm)
                if not whole:
                    break
    reception.digest = audio.digest()
    return reception


async def measure(server: Server, pcm: bytes, streams: int) -> dict[str, str]:
    headers, connector = {"Authorization": f"Bearer {SECRET}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(server.url, headers=headers, connector=connector) as http:
        # Leaving early closes the connection, so each of these pays for a new one.
        firsts = [(await receive(http, "long", whole=False)).arrivals[0] for _ in range(100)]
        alone = await receive(http, "long")
        before = _cpu_seconds(server)
        crowd = await asyncio.gather(*(receive(http, "long") for _ in range(streams)))
        server_cores, client_cores = (_cpu_seconds(server) - before) / (len(pcm) / BYTES_PER_MS / 1000)
    second = len(alone.sizes) * 1000 * BYTES_PER_MS // len(pcm)
    steady = alone.buffered_ms[second:]  # The lead builds up first.
    exact = sum(each.digest == hashlib.sha256(pcm).digest() for each in (alone, *crowd))
    lowest = [each.buffered_ms.min() for each in crowd]
    return {
        "Streams equal to the clip, byte for byte": f"{exact} of {streams + 1}",
        "First audio": _spread(firsts),
        f"Drift over {len(pcm) / BYTES_PER_MS / 1000:g} s": (
            f"{np.median(steady[:second]) - np.median(steady[-second:]):+.1f} ms"
        ),
        "Between the earliest and the latest chunk": f"{np.ptp(steady):.1f} ms",
        f"Streams with an underrun, of {streams} at once": str(sum(level < 0 for level in lowest)),
        "Least audio left in any of their buffers": f"{min(lowest):.0f} ms",
        "Cores that they take": f"server {server_cores:.2f}, this client {client_cores:.2f}",
        "First audio, when all ask at the same instant": _spread([each.arrivals[0] for each in crowd]),
    }


def _cpu_seconds(server: Server) -> np.ndarray:
    """Of the server's processes, and of this one."""
    processes = psutil.Process(server.process.pid).children(recursive=True)
    return np.array([sum(sum(process.cpu_times()[:2]) for process in processes), time.process_time()])


def _spread(times: list[float]) -> str:
    return "median {:.1f} ms, p95 {:.1f} ms, most {:.1f} ms".format(*np.percentile(times, [50, 95, 100]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=61)
    parser.add_argument("--streams", type=int, default=200)
    args = parser.parse_args()
    story = next(clip for clip in read_clips(Path(__file__).parent / "../tests/data") if clip.id == "story")
    audio = story.audio()
    repeats = args.seconds * RATE // len(audio)
    pcm = to_pcm(np.tile(audio, repeats)).ljust(args.seconds * 1000 * BYTES_PER_MS, b"\0")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long.pcm").write_bytes(pcm)
        Path(folder, "long.txt").write_text(f"{story.text}. " * repeats)
        with Server(clips=folder, custom_llm_shared_secret=SECRET) as server:
            results = asyncio.run(measure(server, pcm, args.streams))
    print("| Measure | Result |\n|---|---|")
    for name, result in results.items():
        print(f"| {name} | {result} |")


if __name__ == "__main__":
    main()
