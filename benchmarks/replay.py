"""Records calls of real speech, then times `auricle replay` and `auricle eval` as a user runs them.

python -m benchmarks.replay CORPUS
"""

import argparse
import asyncio
import subprocess
import tempfile
import time
from pathlib import Path

from auricle.client import Contract, connect
from auricle.client.playback import play
from auricle.speech.bundles.archive import Archive
from auricle.speech.clips.clip import to_pcm

from .corpus import RATE, read_clips
from .live import script
from .server import AURICLE, Server

CALLS = 8
SPEED = 1.9  # At up to twice real time the server treats a call as live, with partials.


async def record(server: Server, calls: list[bytes]) -> None:
    async def call(pcm: bytes) -> None:
        chunks = ((start / 32, pcm[start : start + 640]) for start in range(0, len(pcm), 640))
        async with connect(server.url, Contract(codec="pcm_s16le", sample_rate_hz=RATE)) as session:
            async for _ in play(session, chunks, SPEED):
                pass

    await asyncio.gather(*map(call, calls))


def time_command(label: str, audio_s: float, *arguments: str | Path) -> None:
    began = time.monotonic()
    output = subprocess.run([AURICLE, *arguments], capture_output=True, text=True, check=True).stdout
    seconds, verdict = time.monotonic() - began, output.splitlines()[-1] if arguments[0] == "replay" else ""
    print(f"{label}: {audio_s:.0f} s of audio in {seconds:.1f} s, {audio_s / seconds:.0f}×. {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    clips = [clip for name in ("librispeech", "mandarin") for clip in read_clips(corpus / name)[::2]]
    calls = [to_pcm(script(clips[start::CALLS])[0]) for start in range(CALLS)]
    seconds = [len(pcm) / 2 / RATE for pcm in calls]
    with tempfile.TemporaryDirectory() as folder:
        with Server(record=folder, keep_audio=True) as server:
            asyncio.run(record(server, calls))
        size = sum(path.stat().st_size for path in Path(folder).rglob("*.gz"))
        print(f"{CALLS} bundles take {size / 2**20 / sum(seconds) * 3_600:.0f} MB an hour.")
        one = Archive(folder).bundles()[0]
        for label, path, audio_s in (
            ("One, about", one, sum(seconds) / CALLS),
            ("All", folder, sum(seconds)),
        ):
            time_command(f"{label}: the journal", audio_s, "replay", path)
            time_command(f"{label}: recognized again", audio_s, "replay", path, "--recognize")
    for name in ("commands", "librispeech"):
        audio_s = sum(clip.labels["duration_s"] for clip in read_clips(corpus / name))
        time_command(f"eval of {name}", audio_s, "eval", corpus / name, "--model", "base")


if __name__ == "__main__":
    main()
