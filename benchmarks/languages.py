"""Mandarin over a telephone line, and Chinese and English in one session, beside faster-whisper.

python -m benchmarks.languages CORPUS
"""

import argparse
import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import VadOptions, get_speech_timestamps

from auricle.speech.audio.codecs import decode_samples
from auricle.speech.contract import Frame
from auricle.speech.engines.models import ct2_folder, full_name
from auricle.speech.evaluation.acoustics import resampled
from auricle.speech.evaluation.conditions import Conditions, Script, plan
from auricle.speech.evaluation.manifest import read_manifests
from auricle.speech.evaluation.recording import Recording
from auricle.speech.evaluation.scene import build_scene
from auricle.speech.evaluation.trial import Setup, Trial
from auricle.speech.evaluation.turns import gather_turns
from auricle.speech.evaluation.wire import Wire, send
from auricle.speech.profiles import Library
from auricle.speech.scheduling.workers import Workers
from auricle.speech.settings import Settings

from .corpus import RATE, error_rate
from .profiles import steady_noises

PEER_VAD = VadOptions(min_silence_duration_ms=1_000, max_speech_duration_s=30)


class Peer:
    """Each stretch that its VAD finds gets a window and a language of its own. With `vad_filter` alone it
    would pack both languages into one window. What it heard is kept in `memory`, if that is given."""

    def __init__(self, settings: Settings, memory: Path | None) -> None:
        self._settings, self._memory = settings, memory
        self._heard = json.loads(memory.read_text()) if memory and memory.exists() else {}

    def hear(self, wire: Wire, language: str | None) -> str:
        payload = b"".join(frame.payload for _, frame in wire.arrivals if isinstance(frame, Frame))
        key = f"{self._settings.model} {language} {hashlib.sha256(payload).hexdigest()}"
        if key not in self._heard:
            audio = resampled(
                decode_samples(payload, wire.contract)[:, 0], wire.contract.sample_rate_hz, RATE
            )
            self._heard[key] = self._transcribe(audio, language)
            if self._memory:
                self._memory.write_text(json.dumps(self._heard))
        return self._heard[key]

    def _transcribe(self, audio: np.ndarray, language: str | None) -> str:
        stretches = get_speech_timestamps(audio, PEER_VAD)
        segments, _ = self._model.transcribe(
            audio,
            language=language,
            multilingual=language is None,
            clip_timestamps=[each[edge] / RATE for each in stretches for edge in ("start", "end")],
            condition_on_previous_text=False,
            without_timestamps=True,
        )
        return " ".join(segment.text for segment in segments)

    @cached_property
    def _model(self) -> WhisperModel:
        folder = ct2_folder(full_name(self._settings.model or ""), self._settings.cache_dir)
        return WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1)


def tests(corpus: Path, folder: Path) -> Iterator[tuple[str, str | None, Conditions, list[Recording]]]:
    mandarin, english = (read_manifests([corpus / name]) for name in ("mandarin", "librispeech"))
    noisy = Conditions(codec="mulaw", noise=steady_noises(corpus, folder), snr_db=25)
    yield "Mandarin through μ-law", "zh", Conditions(codec="mulaw"), mandarin
    yield "The same, with noise 25 dB below", "zh", noisy, mandarin
    yield "Chinese and English, spliced", None, Conditions(join=10), mandarin[1::2] + english[1::3]


def compare(
    scripts: list[Script], conditions: Conditions, language: str | None, peer: Peer, engine: Workers
) -> list[float]:
    """The peer's error rate, and ours."""
    changes = {"partials": False, "early": False} | ({"languages": [language]} if language else {})
    setup = Setup(Library.shipped(), changes=changes)
    trial, said, theirs, ours = Trial(setup, conditions, setup.tail_ms), [], [], []
    for script in scripts:
        scene = build_scene(script, conditions, trial.tail_ms)
        wire = send(scene, conditions, script.name)
        said.append(" ".join(passage.said.text for passage in scene.truth.passages))
        theirs.append(peer.hear(wire, language))
        ours.append(" ".join(turn.text for turn in gather_turns(trial.play(wire, engine))))
    return [error_rate(said, heard, language) for heard in (theirs, ours)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--every", type=int, default=1, help="use only one clip in so many")
    parser.add_argument("--peer-memory", type=Path, help="a file that keeps the peer's transcripts")
    args = parser.parse_args()
    settings = Settings(model=args.model, workers=1, threads=1)
    engine, peer = settings.load_engine(), Peer(settings, args.peer_memory)
    print("| Audio | Clips | faster-whisper | Auricle |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for name, language, conditions, recordings in tests(args.corpus, Path(folder)):
            chosen = recordings[:: args.every]
            rates = compare(plan(chosen, conditions), conditions, language, peer, engine)
            print(f"| {name} | {len(chosen)} | {rates[0]:.1f} % | {rates[1]:.1f} % |", flush=True)


if __name__ == "__main__":
    main()
