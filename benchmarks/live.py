"""One caller at real time: a call, then the same call over a connection that keeps being cut.

python -m benchmarks.live CORPUS
"""

import argparse
import asyncio
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

from auricle.client import Contract, connect, events
from auricle.client.playback import play
from auricle.speech.clips.clip import to_pcm

from .corpus import RATE, Clip, read_clips, units
from .scenes import speech_span
from .server import Relay, Server

SETS = ("librispeech", "accented_en", "telephone", "commands", "mandarin")
PAUSE_S = 2
Heard = list[events.AnyEvent]


def script(clips: list[Clip], rate: int = RATE) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """The clips with pauses between them, and where each one's speech starts and ends, in seconds."""
    parts, spans, start_s = [], [], 0.0
    for clip in clips:
        first, last = speech_span(clip.audio())
        spans.append((start_s + first / RATE, start_s + last / RATE))
        parts.append(np.pad(clip.audio(rate), (0, PAUSE_S * rate)))
        start_s += len(parts[-1]) / rate
    return np.concatenate(parts), spans


async def call(url: str, audio: np.ndarray) -> Heard:
    pcm = to_pcm(audio)
    chunks = ((start / 32, pcm[start : start + 640]) for start in range(0, len(pcm), 640))
    async with connect(url, Contract(codec="pcm_s16le", sample_rate_hz=RATE)) as session:
        return [event async for event in play(session, chunks)]


async def call_with_cuts(server: Server, audio: np.ndarray) -> Heard:
    random = Random(0)
    async with Relay(server.port) as relay:
        caller = asyncio.create_task(call(relay.url, audio))
        while not (await asyncio.wait([caller], timeout=random.uniform(0.2, 4)))[0]:
            await relay.cut(swallow_s=random.uniform(0, 0.5))
    return caller.result()


def report_cuts(whole: Heard, cut: Heard) -> None:
    before, after = ([e for e in heard if isinstance(e, events.Final)] for heard in (whole, cut))
    words = [Counter(units(" ".join(f.text for f in finals), "en").split()) for finals in (before, after)]
    print(
        f"{cut[-1].epoch} cuts: {len(after)} finals against {len(before)} without cuts, "
        f"{len(after) - len({final.item_id for final in after})} doubled, "
        f"{(words[0] - words[1]).total()} of {words[0].total()} words missing or changed, "
        f"{sum(isinstance(event, events.AudioGap) for event in cut)} gaps"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--clips", type=int, default=8, help="of each set, spread evenly over it")
    args = parser.parse_args()
    sets = [read_clips(args.corpus / name) for name in SETS]
    audio, _ = script([clip for clips in sets for clip in clips[:: len(clips) // args.clips][: args.clips]])
    with Server(model=args.model) as server:
        whole = asyncio.run(call(server.url, audio))
        report_cuts(whole, asyncio.run(call_with_cuts(server, audio)))


if __name__ == "__main__":
    main()
