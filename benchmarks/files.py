"""A long recording by command and by upload, against faster-whisper's batched pipeline on the same cores.

python -m benchmarks.files CORPUS [--minutes 10]
"""

import argparse
import os
import tempfile
import time
import wave
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
import psutil
from faster_whisper import BatchedInferencePipeline, WhisperModel

from auricle.speech.clips.clip import to_pcm
from auricle.speech.engines.models import ct2_folder
from auricle.speech.settings import Settings

from .corpus import PEER_MODEL, RATE, decode_audio, error_rate, read_clips
from .server import AURICLE, Server


def write_recording(corpus: Path, minutes: float, path: Path) -> str:
    """Read speech with short pauses, repeated until it is long enough. Returns its text."""
    texts, clips = [], cycle(read_clips(corpus / "librispeech"))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        while file.tell() < minutes * 60 * RATE:
            clip = next(clips)
            file.writeframes(to_pcm(np.pad(clip.audio(), (0, RATE // 4))))
            texts.append(clip.text)
    return " ".join(texts)


def by_command(path: Path) -> str:
    with tempfile.TemporaryFile("w+") as output:
        process, peak = psutil.Popen([AURICLE, "transcribe", path], stdout=output), 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        print(f"The command's peak memory: {peak >> 20} MB")
        output.seek(0)
        return output.read()


def by_upload(server: Server, path: Path) -> str:
    with path.open("rb") as file:
        return httpx.post(f"{server.url}/v1/audio/transcriptions", files={"file": file}, timeout=None).json()[
            "text"
        ]


def by_peer(path: Path) -> str:
    folder = ct2_folder(PEER_MODEL, Settings().cache_dir)
    model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=os.cpu_count() or 1)
    return "".join(
        segment.text for segment in BatchedInferencePipeline(model).transcribe(decode_audio(path))[0]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--command-only", action="store_true")
    args = parser.parse_args()

    def measure(name: str, transcribe: Callable[[Path], str], peer_seconds: float = 0) -> float:
        began = time.perf_counter()
        text = transcribe(path)
        seconds = time.perf_counter() - began
        speed = f", {peer_seconds / seconds:.1f}× the peer's speed" if peer_seconds else ""
        print(
            f"{name}: {seconds:.1f} s, {error_rate([reference], [text], 'en'):.1f} % wrong{speed}", flush=True
        )
        return seconds

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.wav")
        reference = write_recording(args.corpus, args.minutes, path)
        peer_seconds = 0 if args.command_only else measure("faster-whisper, batched", by_peer)
        measure("auricle transcribe", by_command, peer_seconds)
        if not args.command_only:
            with Server(model="") as server:
                measure("Upload", lambda path: by_upload(server, path), peer_seconds)


if __name__ == "__main__":
    main()
