"""Time and error rate per utterance, against faster-whisper with its defaults.

python -m benchmarks.engines CORPUS [--sets librispeech mandarin] [--every 2]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel
from platformdirs import user_cache_path

from auricle.speech.engines import Request
from auricle.speech.engines.loader import load_engine
from auricle.speech.engines.models import ct2_folder, full_name

from .corpus import PEER_MODEL, RATE, Clip, error_rate, read_clips

SETS = ("librispeech", "accented_en", "telephone", "commands", "digits", "mandarin")

Transcribe = Callable[[np.ndarray, str], str]


@dataclass
class Run:
    transcribe: Transcribe
    transcripts: list[str] = field(default_factory=list)
    seconds: float = 0.0

    def add(self, audio: np.ndarray, language: str) -> None:
        started = time.perf_counter()
        self.transcripts.append(self.transcribe(audio, language))
        self.seconds += time.perf_counter() - started


def auricle(model: str | None, cache_dir: Path, threads: int, word_timestamps: bool) -> Transcribe:
    engine = load_engine(engine="onnx", model=model, cache_dir=cache_dir, threads=threads)
    return lambda audio, language: (
        engine.transcribe(Request(audio, languages=(language,), word_timestamps=word_timestamps)).text
    )


def faster_whisper(model: str, cache_dir: Path, threads: int) -> Transcribe:
    folder = ct2_folder(full_name(model), cache_dir)
    peer = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=threads)

    def transcribe(audio: np.ndarray, language: str) -> str:
        return "".join(segment.text for segment in peer.transcribe(audio, language=language)[0])

    transcribe(np.zeros(RATE, np.float32), "en")  # Ours is warmed as it loads.
    return transcribe


def compare(clips: list[Clip], theirs: Transcribe, ours: Transcribe) -> list[str]:
    """The cells of one row. The two take turns on each clip, so a busy spell slows both."""
    language = clips[0].language or "en"
    runs = Run(theirs), Run(ours)
    for clip in clips:
        audio = clip.audio()
        for run in runs:
            run.add(audio, language)
    references = [clip.text for clip in clips]
    cells = [
        f"{error_rate(references, run.transcripts, language):.1f} %, {1000 * run.seconds / len(clips):.0f} ms"
        for run in runs
    ]
    return [str(len(clips)), *cells, f"{runs[0].seconds / runs[1].seconds:.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of sets, each with a manifest.jsonl")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--model", help="by default Auricle's own, against whisper-small")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, help="use only one clip in so many")
    parser.add_argument("--word-timestamps", action="store_true", help="ask Auricle alone for them")
    parser.add_argument("--cache-dir", type=Path, default=user_cache_path("auricle"))
    args = parser.parse_args()

    theirs = faster_whisper(args.model or PEER_MODEL, args.cache_dir, args.threads)
    ours = auricle(args.model, args.cache_dir, args.threads, args.word_timestamps)
    print("| Set | Clips | faster-whisper | Auricle | Speed |\n|---|---|---|---|---|")
    for name in args.sets:
        cells = compare(read_clips(args.corpus / name)[:: args.every], theirs, ours)
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
