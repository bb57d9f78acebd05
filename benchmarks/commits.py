"""What a live server with default settings commits and holds, on recordings that nothing was fitted on.

python -m benchmarks.commits CORPUS [--all] [--verbose]
"""

import argparse
import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from auricle.client import AuricleError, connect
from auricle.speech.clips.clip import to_pcm
from auricle.speech.contract import Contract
from auricle.speech.evaluation.conditions import Conditions, Script, plan
from auricle.speech.evaluation.decisions import reliability, score_decisions
from auricle.speech.evaluation.metrics import Sheet
from auricle.speech.evaluation.recognition import score_recognition
from auricle.speech.evaluation.scene import build_scene
from auricle.speech.evaluation.trial import Case
from auricle.speech.evaluation.turns import gather_turns
from auricle.speech.gate.policy import DEFAULT_NAME, Policy

from .calibration import SETS, halves
from .server import Server

FRAME_MS, TAIL_MS = 20, 2_500
COUNTED = ("critical_commit_rate", "wrong_commit_rate", "needless_hold_rate", "hold_rate")


async def call(server: Server, script: Script) -> Case:
    """Captions change no final, and without them more callers fit."""
    scene = build_scene(script, Conditions(), TAIL_MS)
    pcm, size = to_pcm(scene.audio), 2 * scene.rate_hz * FRAME_MS // 1000
    contract = Contract(codec="pcm_s16le", sample_rate_hz=scene.rate_hz)
    async with connect(server.url, contract, transcription={"partials": False}) as session:
        began = time.monotonic()
        for number, start in enumerate(range(0, len(pcm), size), 1):
            await asyncio.sleep(began + number * FRAME_MS / 1000 - time.monotonic())
            await session.send(pcm[start : start + size])
        await session.close()
        turns, sheet = gather_turns([(0, event) async for event in session]), Sheet()
    score_recognition(sheet, scene.truth, turns)
    judged = score_decisions(sheet, scene.truth, turns, Policy(name=DEFAULT_NAME))
    return Case(script.name, script.source, [], sheet=sheet, judged=judged)


async def play(server: Server, scripts: Sequence[Script], callers: int) -> list[Case]:
    lines = asyncio.Semaphore(callers)

    async def in_turn(script: Script) -> Case:
        async with lines:
            while True:
                try:
                    return await call(server, script)
                except AuricleError as refusal:
                    if refusal.code != "busy":
                        raise
                    await asyncio.sleep(1)

    return await asyncio.gather(*map(in_turn, scripts))


def row(name: str, cases: Sequence[Case]) -> str:
    def total(metric: str) -> tuple[float, float]:
        counts = [case.sheet.counts.get(metric, (0, 0)) for case in cases]
        return sum(hits for hits, _ in counts), sum(out_of for _, out_of in counts)

    errors, size = total("error_rate")
    cells = ["{:.0f} of {:.0f}".format(*total(metric)) for metric in COUNTED]
    return f"| {name} | {100 * errors / size:.1f} % | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--model", default="")
    parser.add_argument("--callers", type=int, default=10, help="At once.")
    parser.add_argument("--all", action="store_true", help="Also the half that confidence was fitted on.")
    parser.add_argument("--verbose", action="store_true", help="Show each critical commit and needless hold.")
    args = parser.parse_args()
    seen, unseen = halves(args.corpus, args.sets)
    with Server(model=args.model) as server:
        cases = asyncio.run(play(server, plan(unseen + seen * args.all, Conditions()), args.callers))
    print("| Set | Error | Critical commits | Wrong commits | Right finals held | All finals held |")
    print("|---" * 6 + "|")
    for name in args.sets:
        print(row(name, [case for case in cases if case.source == name]))
    print(row("All", cases))
    judged = [each for case in cases for each in case.judged]
    print("\n| Confidence | Finals | Mean | Right |\n|---|---|---|---|")
    for band in reliability(judged):
        print(f"| {band.low} to {band.high} | {band.finals} | {band.confidence} % | {band.right} % |")
    for each in judged * args.verbose:
        if each.is_critical if (heard := each.decision).verdict == "commit" else not each.mistakes:
            print(heard.verdict, each.said, "|", heard.text, [reason.message for reason in heard.reasons])


if __name__ == "__main__":
    main()
