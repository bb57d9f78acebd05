"""What one user waits for: the help, the server's start, a session's opening, and a final after a sentence.

python -m benchmarks.waits CORPUS
"""

import argparse
import asyncio
import json
import subprocess
import time
from pathlib import Path
from statistics import median

from auricle.speech.contract import THIS_SESSION, Frame

from .capacity.dialects import Native
from .capacity.load import Caller, connected, speak
from .capacity.scoring import score
from .capacity.script import FRAME_S, PAUSE_S, write_script
from .corpus import RATE, Clip, read_clips
from .protocols import open_socket
from .server import AURICLE, Server
from .sizes import timed

SENTENCE_SETS = ("librispeech", "telephone", "mandarin")
SENTENCES_OF_EACH = 8
LONGEST_SENTENCE_S = 6
REPEATS = 9


class Semantic(Native):
    def greeting(self) -> dict:
        request = super().greeting()
        request["contract"]["vad_profile"] = "semantic"
        return request


async def first_frame_s(server: Server) -> float:
    """From connecting until the first frame, of 100 ms, is acknowledged."""
    began = time.monotonic()
    async with open_socket(server, Native.path) as socket:
        await socket.send(json.dumps(Native("en").greeting()))
        await socket.recv()
        await socket.send(Frame(THIS_SESSION, 0, 0, 0, 100, bytes(RATE // 5)).encode())
        assert json.loads(await socket.recv())["type"].endswith("ack")
        seconds = time.monotonic() - began
        await socket.send(json.dumps({"type": "session.close"}))
        return seconds


def sentences(corpus: Path) -> list[Clip]:
    chosen = []
    for name in SENTENCE_SETS:
        clips = [
            clip for clip in read_clips(corpus / name) if 2 <= clip.labels["duration_s"] <= LONGEST_SENTENCE_S
        ]
        chosen += clips[:: len(clips) // SENTENCES_OF_EACH][:SENTENCES_OF_EACH]
    return chosen


async def report_finals(server: Server, clips: list[Clip]) -> None:
    script = write_script(clips, RATE)
    caller = Caller(Semantic("en"), script)
    async with connected([caller], f"ws://127.0.0.1:{server.port}"):
        speaking = asyncio.create_task(speak([caller]))
        await asyncio.sleep(len(script.frames) * FRAME_S + PAUSE_S)
        speaking.cancel()
    result = score([caller.call])
    waits = f"{result.final_median:.2f} s, and {result.final_p90:.2f} s at p90"
    print(f"| Final after one of {len(clips)} sentences, with semantic end of turn | {waits} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    helps = [timed(lambda: subprocess.check_output([AURICLE, "--help"])) for _ in range(REPEATS)]
    print(f"| Wait | Median |\n|---|---|\n| `auricle --help` | {median(helps):.2f} s |")
    began = time.monotonic()
    with Server(model="") as server:
        print(f"| `auricle serve` is ready, with converted models | {time.monotonic() - began:.1f} s |")
        opens = [asyncio.run(first_frame_s(server)) for _ in range(REPEATS)]
        print(f"| From connecting to the first frame accepted | {1000 * median(opens):.0f} ms |")
        asyncio.run(report_finals(server, sentences(args.corpus)))


if __name__ == "__main__":
    main()
