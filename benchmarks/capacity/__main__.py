"""How many live callers a server holds: Auricle, WhisperLive and WhisperLiveKit on the same speech.

python -m benchmarks.capacity CORPUS

A number of callers holds if nobody is refused or cut off, 90 % of utterances get their final within 1.2 s
of the end of speech, so does each caller's median one, and 90 % never go 2 s of speech without a caption.
"""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..corpus import PEER_MODEL
from ..server import Server
from . import dialects, peers
from .plot import draw
from .reference import reference_transcripts
from .results import HEADER, Results, next_count, row, table
from .script import MAX_CLIP_S, choose_clips
from .step import Bench, Plan

SYSTEMS = {
    "native": ("Auricle native", dialects.Native),
    "realtime": ("Auricle /v1/realtime", dialects.Realtime),
    "whisperlive": ("WhisperLive", dialects.WhisperLive),
    "whisperlivekit": ("WhisperLiveKit", dialects.WhisperLiveKit),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of sets, each with a manifest.jsonl")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=[*SYSTEMS], help="none only reports")
    parser.add_argument("--model", help="by default Auricle's own, and whisper-small for the peers")
    parser.add_argument("--callers", nargs="+", type=int, help="these numbers, in place of the search")
    parser.add_argument("--first", type=int, default=24, help="where Auricle's search starts; a peer's at 1")
    parser.add_argument("--seconds", type=float, default=45, help="of each step")
    parser.add_argument("--set", default="librispeech")
    parser.add_argument("--clips", type=int, default=120, help="the most of the set that the callers draw on")
    parser.add_argument("--results", type=Path, default=Path("capacity.json"), help="steps accumulate here")
    parser.add_argument("--plot", type=Path, help="an .svg or .png of all the results")
    args = parser.parse_args()
    if args.seconds <= MAX_CLIP_S or min(args.first, args.clips, *args.callers or ()) < 1:
        parser.error(f"a step needs over {MAX_CLIP_S} seconds, a caller and a clip")
    return args


def measure(system: str, plan: Plan, args: argparse.Namespace, results: Results) -> None:
    """One server serves all the steps."""
    name, dialect = SYSTEMS[system]
    is_ours, peer_model = system in ("native", "realtime"), args.model or PEER_MODEL
    plan = plan if is_ours else replace(plan, model=peer_model)
    with ExitStack() as stack:
        if is_ours:
            server = stack.enter_context(Server(model=args.model or ""))
            port, pid = server.port, server.process.pid
        elif system == "whisperlive":
            port, pid = stack.enter_context(peers.whisper_live(peer_model))
        else:
            port, pid = stack.enter_context(peers.whisper_live_kit(peer_model, plan.language))
        bench = Bench(name, dialect, port, pid, plan)
        print(f"\n{name}\n\n{HEADER}", flush=True)
        held: dict[int, bool] = {}
        for count in args.callers or iter(lambda: next_count(held, args.first if is_ours else 1), None):
            step = bench.step(count)
            held[count] = step.score.holds
            results.add(step, args.results)
            print(row(step), flush=True)


def main() -> None:
    args = parse()
    results = Results.load(args.results)
    if args.systems:
        clips = choose_clips(args.corpus / args.set, args.clips)
        reference = reference_transcripts(clips, args.model or PEER_MODEL)
        plan = Plan(args.model or "default models", args.set, clips, reference, args.seconds)
        for system in args.systems:
            measure(system, plan, args, results)
    for steps in results.by_series().values():
        print("", *table(steps), sep="\n")
    if args.plot:
        draw(results, args.plot)


if __name__ == "__main__":
    main()
