"""What each adapter adds to a final's latency over the native protocol.

python -m benchmarks.interfaces CORPUS
"""

import argparse
import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from auricle.cluster.environment import free_port
from auricle.speech.audio.codecs import encode_mulaw
from auricle.speech.clips.clip import to_pcm

from .corpus import read_clips
from .live import script
from .protocols import PROTOCOLS, play
from .server import Server


async def finals(protocol: Callable, server: Server, audio: bytes) -> list[tuple[float, str]]:
    """Each with the seconds since the call began."""
    heard = []

    async def listen() -> None:
        async for text in line.finals:
            heard.append((time.monotonic() - began, text))

    async with protocol(server) as line:
        listener = asyncio.create_task(listen())
        await asyncio.sleep(1)  # Lets the handshake finish.
        began = time.monotonic()
        await play(line, audio)
        listener.cancel()
    return [final for final in heard if final[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--clips", type=int, default=12)
    args = parser.parse_args()
    audio, spans = script(read_clips(args.corpus / "telephone")[::4][: args.clips], rate=8_000)
    phones = {"twilio_auth_token": "token", "audiosocket_port": free_port(), "audiosocket_peers": "127.0.0.1"}
    with Server(api_key="key", **phones) as server:
        runs = {
            protocol.__name__: asyncio.run(finals(protocol, server, encode_mulaw(to_pcm(audio))))
            for protocol in PROTOCOLS
        }
    print("| Protocol | Finals | Same text as native | After speech ends | Added | Added at most |")
    print("|---|---|---|---|---|---|")
    for name, run in runs.items():
        pairs = list(zip(run, runs["native"], strict=True))
        added = [1000 * (ours[0] - native[0]) for ours, native in pairs]
        waits = [min(at - end_s for at, _ in run if at > end_s) for _, end_s in spans]
        same = sum(ours[1] == native[1] for ours, native in pairs)
        times = f"{np.median(waits):.2f} s | {np.median(added):+.0f} ms | {max(added):+.0f} ms"
        print(f"| {name} | {len(run)} | {same} | {times} |")


if __name__ == "__main__":
    main()
