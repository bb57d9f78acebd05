"""Error rates through the whole session machine, with the language not given.

python -m benchmarks.accuracy CORPUS
"""

import argparse
from pathlib import Path

import numpy as np

from auricle.speech.contract import Contract
from auricle.speech.events import Final
from auricle.speech.files.session import run_session
from auricle.speech.messages import Open
from auricle.speech.profiles import Library
from auricle.speech.scheduling.workers import Workers
from auricle.speech.settings import Settings

from .corpus import Clip, error_rate, read_clips
from .engines import SETS


def finals(clip: Clip, engine: Workers) -> list[Final]:
    """In a session of its own, at the clip's own rate, with a second of silence on both sides."""
    rate = clip.labels["sample_rate"]
    contract = Contract(codec="pcm_f32le", sample_rate_hz=rate, frame_duration_ms=1_000)
    request = Open(contract=contract, transcription={"partials": False, "early": False})
    events = run_session([(0, np.pad(clip.audio(rate), rate).tobytes())], request, Library.shipped(), engine)
    return [event for event in events if isinstance(event, Final)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sets", nargs="+", default=("calls", *SETS, "code_switch", "noise"))
    parser.add_argument("--model")
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--every", type=int, default=1, help="use only one clip in so many")
    args = parser.parse_args()
    engine = Settings(model=args.model, engine=args.engine).load_engine()
    print("| Set | Clips | Error | With a final | In another language | By the second model |")
    print("|---|---|---|---|---|---|")
    for name in args.sets:
        clips = read_clips(args.corpus / name)[:: args.every]
        clips = [clip for clip in clips if not clip.labels.get("may_contain_voices")]
        heard, language = [finals(clip, engine) for clip in clips], clips[0].language
        texts = [" ".join(final.text for final in each) for each in heard]
        error = f"{error_rate([clip.text for clip in clips], texts, language):.1f} %" if language else ""
        foreign = sum(any(final.language != language for final in each) for each in heard) if language else ""
        first = engine.capabilities.model.partition("+")[0]
        second = sum(any(final.model != first for final in each) for each in heard)
        print(
            f"| {name} | {len(clips)} | {error} | {sum(map(bool, heard))} | {foreign} | {second} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
