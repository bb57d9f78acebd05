"""How each VAD profile cuts the audio it is meant for, beside near-field, on the part that `tune` holds out.

python -m benchmarks.profiles CORPUS
"""

import argparse
import json
import wave
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from auricle.speech.evaluation.conditions import Conditions, plan
from auricle.speech.evaluation.manifest import read_manifests
from auricle.speech.evaluation.recording import Recording, Said
from auricle.speech.evaluation.report import HEADINGS
from auricle.speech.evaluation.summary import summarize
from auricle.speech.evaluation.trial import Setup, Trial
from auricle.speech.evaluation.tuning import hold_out
from auricle.speech.profiles import Library

from .corpus import RATE, read_clips

STEADY_NOISES = ("rain", "sea_waves", "helicopter", "train", "wind", "exercise_bike", "running_tap")
COLUMNS = (
    "missed_utterance_rate",
    "clipped_utterance_rate",
    "split_utterance_rate",
    "end_of_utterance_wait_ms",
)


def steady_noises(corpus: Path, folder: Path) -> Path:
    clips = [clip for clip in read_clips(corpus / "noise") if clip.labels["label"] in STEADY_NOISES]
    manifest = folder / "steady.jsonl"
    manifest.write_text("\n".join(json.dumps({"audio": str(clip.path.absolute())}) for clip in clips))
    return manifest


def dictations(corpus: Path, folder: Path) -> Iterator[Recording]:
    """Six digits with pauses of 0.3 to 1.6 s between them."""
    digits, random = read_clips(corpus / "digits"), np.random.default_rng(0)
    for number in range(count := len(digits) // 6):
        group, parts = digits[number::count][:6], []
        for clip in group:
            audio = clip.audio()
            parts += [10_000 * audio / np.abs(audio).max(), np.zeros(int(random.uniform(0.3, 1.6) * RATE))]
        with wave.open(str(path := folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(np.concatenate(parts[:-1]).astype("<i2").tobytes())
        yield Recording("dictation", str(number), path, (Said(" ".join(clip.text for clip in group)),))


def settings(corpus: Path, folder: Path) -> Iterator[tuple[tuple[str, ...], list[Recording], Conditions]]:
    def unseen(*sets: str) -> list[Recording]:
        return hold_out(read_manifests([corpus / name for name in sets]), 0.5, Conditions())[1]

    noise, read = steady_noises(corpus, folder), unseen("librispeech", "commands", "telephone")
    near = unseen("librispeech", "accented_en", "mandarin", "commands")
    calls = unseen("telephone", "digits", "accented_en", "mandarin", "commands")
    yield ("near-field", "safe"), near, Conditions(noise=noise, snr_db=35)
    yield ("telephone", "telephone-v1"), calls, Conditions(noise=noise, snr_db=25, codec="mulaw")
    yield (
        ("far-field", "near-field"),
        read,
        Conditions(noise=noise, snr_db=12, rooms=corpus / "rir", gain_db=-20),
    )
    yield ("vehicle", "near-field"), read, Conditions(noise=noise, snr_db=3)
    yield ("dictation", "near-field"), list(dictations(corpus, folder)), Conditions(noise=noise, snr_db=30)


def measure(profile: str, recordings: list[Recording], conditions: Conditions, *names: str) -> list[str]:
    setup = Setup(Library.shipped(), profile)
    trial = Trial(setup, conditions, setup.tail_ms)
    figures = summarize([trial(script, None) for script in plan(recordings, conditions)])
    return [str(figures[name]).removeprefix("~") for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use only each so manyth clip")
    args = parser.parse_args()
    noises = read_manifests([args.corpus / "noise"])[:: args.every]
    headings = ["Audio", "Clips", "Profile", *map(HEADINGS.get, COLUMNS), "Noises that open a turn"]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    with TemporaryDirectory() as folder:
        for profiles, recordings, conditions in settings(args.corpus, Path(folder)):
            for profile in profiles:
                cells = measure(profile, chosen := recordings[:: args.every], conditions, *COLUMNS)
                cells += measure(profile, noises, Conditions(codec=conditions.codec), "false_start_rate")
                print(
                    "|", " | ".join([profiles[0], str(len(chosen)), f"`{profile}`", *cells]), "|", flush=True
                )


if __name__ == "__main__":
    main()
