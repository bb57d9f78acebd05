"""Ten-digit numbers, said in groups on a Twilio call to a live server.

python -m benchmarks.dictation CORPUS
"""

import argparse
import asyncio
import json
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from auricle.speech.audio.codecs import encode_mulaw
from auricle.speech.clips.clip import to_pcm
from auricle.speech.entities.numerals import only_digits

from . import protocols
from .corpus import Clip, read_clips
from .server import Server

RATE = 8_000
GROUPS = (3, 3, 4)
IN_GROUP_S, BETWEEN_GROUPS_S = (0.03, 0.2), (0.5, 1.2)
LEAD_S, TAIL_S = 0.5, 3.5
LINE_NOISE = 3e-4
OUTCOMES = ("right, committed", "right, held", "wrong, held", "wrong, committed", "nothing")


@dataclass(frozen=True)
class Number:
    digits: str
    speaker: str
    audio: np.ndarray


def numbers(clips: Sequence[Clip], speaker: str, count: int, seed: int = 0) -> list[Number]:
    """From one speaker's single digits. Every third number has a digit three times in a row."""
    own = [clip for clip in clips if clip.labels["speaker"] == speaker]
    takes = {digit: [clip for clip in own if only_digits(clip.text) == digit] for digit in "0123456789"}
    random, made = np.random.default_rng([seed, *speaker.encode()]), []
    for index in range(count):
        digits = [str(digit) for digit in random.integers(10, size=sum(GROUPS))]
        if index % 3 == 0:
            at = random.integers(len(digits) - 2)
            digits[at : at + 3] = digits[at] * 3
        parts = []
        for said, digit in enumerate(digits, 1):
            gap_s = random.uniform(*(BETWEEN_GROUPS_S if said in np.cumsum(GROUPS) else IN_GROUP_S))
            take = takes[digit][random.integers(len(takes[digit]))]
            parts += [take.audio(RATE), np.zeros(round(gap_s * RATE))]
        audio = np.pad(np.concatenate(parts[:-1]), (round(LEAD_S * RATE), round(TAIL_S * RATE)))
        audio += random.normal(0, LINE_NOISE, len(audio))
        made.append(Number("".join(digits), speaker, audio.astype(np.float32)))
    return made


async def call(server: Server, number: Number, parameters: dict[str, str]) -> list[dict[str, Any]]:
    """The events of one call."""
    call_id = f"CA{uuid.uuid4().hex}"
    start = {"callSid": call_id, "streamSid": call_id, "customParameters": parameters}
    async with protocols.open_socket(server, "/v1/twilio") as socket:

        async def send(audio: bytes) -> None:
            media = {"payload": protocols.encoded(audio)}
            await socket.send(json.dumps({"event": "media", "media": media}))

        await socket.send(json.dumps({"event": "start", "start": start}))
        await protocols.pace(send, encode_mulaw(to_pcm(number.audio)))
    return [event async for event in protocols.call_events(server, call_id)]


def outcome(number: Number, decisions: Sequence[dict[str, Any]]) -> str:
    """A number is right only as the one entity of the call's one final."""
    if not decisions:
        return "nothing"
    values = [[entity["value"] for entity in decision["entities"]] for decision in decisions]
    is_committed = any(decision["verdict"] == "commit" for decision in decisions)
    return f"{'right' if values == [[number.digits]] else 'wrong'}, {'committed' if is_committed else 'held'}"


async def measure(server: Server, said: Sequence[Number], parameters: dict[str, str], callers: int) -> None:
    outcomes: Counter[str] = Counter()
    delays_ms, whole, lines = [], 0, asyncio.Semaphore(callers)

    async def dictate(number: Number) -> None:
        nonlocal whole
        async with lines:
            events = await call(server, number, parameters)
        decisions = [event for event in events if "verdict" in event]
        finals = [event for event in events if event["type"] == "transcript.final"]
        outcomes[result := outcome(number, decisions)] += 1
        whole += len(finals) == 1
        delays_ms.extend(final["timing"]["total_ms"] for final in finals[-1:])
        if result != OUTCOMES[0]:
            heard = [(each["text"], [reason["message"] for reason in each["reasons"]]) for each in decisions]
            print(f"{number.speaker} {number.digits}: {result}: {heard}", flush=True)

    await asyncio.gather(*map(dictate, said))
    print(f"\n| Numbers | In one final | {' | '.join(OUTCOMES)} | Median ms to the final |")
    print("|---" * (len(OUTCOMES) + 3) + "|")
    counts = " | ".join(str(outcomes[each]) for each in OUTCOMES)
    print(f"| {len(said)} | {whole} | {counts} | {median(delays_ms):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="")
    parser.add_argument("--speakers", nargs="+", default=["jackson", "lucas", "yweweler"])
    parser.add_argument("--numbers", type=int, default=10, help="For each speaker.")
    parser.add_argument("--callers", type=int, default=1, help="At once.")
    parser.add_argument("--no-expectation", action="store_true")
    args = parser.parse_args()
    clips = read_clips(args.corpus / "digits")
    said = [number for speaker in args.speakers for number in numbers(clips, speaker, args.numbers)]
    parameters = {} if args.no_expectation else {"expect": "digits", "expect_length": str(sum(GROUPS))}
    with Server(model=args.model) as server:
        asyncio.run(measure(server, said, parameters, args.callers))


if __name__ == "__main__":
    main()
