"""Each way in, on a short and a long recording, beside `auricle transcribe`.

python -m benchmarks.sizes CORPUS
"""

import argparse
import asyncio
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from auricle.speech.audio.codecs import encode_mulaw
from auricle.speech.clips.clip import to_pcm

from .corpus import decode_audio
from .files import write_recording
from .protocols import deepgram, native, realtime, twilio
from .server import AURICLE, Server

MINUTES = (0.05, 5)
CALL_RATE = 8_000
DONE_AFTER_S = 20  # Longer than a slow CPU takes for the turns that a session has out at once.
Way = Callable[[Path], float]
"""Gives the seconds that a recording took."""


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def command(name: str, *options: str, suffix: str = ".wav") -> Way:
    run = partial(subprocess.run, capture_output=True, check=True)
    return lambda path: timed(lambda: run([AURICLE, name, path.with_suffix(suffix), *options]))


def upload(server: Server, form: dict[str, str]) -> Way:
    url = f"{server.url}/v1/audio/transcriptions"
    post = partial(httpx.post, url, data=form, headers=server.authorization, timeout=None)
    return lambda path: timed(lambda: post(files={"file": path.read_bytes()}).raise_for_status())


def at_once(server: Server, protocol: Callable) -> Way:
    """As fast as the server takes it, a second to a message, until the last final."""

    async def call(audio: bytes) -> float:
        async def send() -> None:
            for start in range(0, len(audio), CALL_RATE):
                await line.send(audio[start : start + CALL_RATE])

        async with protocol(server) as line:
            began, last, sender = time.monotonic(), np.inf, asyncio.create_task(send())
            with suppress(TimeoutError):
                while True:
                    await asyncio.wait_for(anext(line.finals), DONE_AFTER_S)
                    last = time.monotonic()
            await sender
        return last - began

    def hear(path: Path) -> float:
        audio = np.pad(decode_audio(path, CALL_RATE), (0, CALL_RATE))
        return asyncio.run(call(encode_mulaw(to_pcm(audio))))

    return hear


def ways() -> Iterator[tuple[str, Way]]:
    yield "`transcribe`", command("transcribe")
    yield "`transcribe`, with word times", command("transcribe", "--format", "json")
    yield "`eval`", command("eval", suffix=".jsonl")
    with Server(model="", api_key="key", twilio_auth_token="token") as server:
        yield "Upload", upload(server, {})
        words = {"response_format": "verbose_json", "timestamp_granularities[]": "word"}
        yield "Upload, with word times", upload(server, words)
        for protocol in (native, realtime, deepgram, twilio):
            yield f"{protocol.__name__.title()}, all at once", at_once(server, protocol)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.wav") for number in range(len(MINUTES))]
        for minutes, path in zip(MINUTES, paths, strict=True):
            row = {"audio": path.name, "text": write_recording(args.corpus, minutes, path), "language": "en"}
            path.with_suffix(".jsonl").write_text(json.dumps(row))
        lengths = (f"{len(decode_audio(path, CALL_RATE)) / CALL_RATE:.0f} s of audio" for path in paths)
        print("| |", " | ".join(lengths), "| The long one against `transcribe` |\n|---|---|---|---|")
        first = 0
        for name, way in ways():
            short, long = map(way, paths)
            first = first or long
            print(f"| {name} | {short:.1f} s | {long:.1f} s | {long / first:.1f}× the time |", flush=True)


if __name__ == "__main__":
    main()
