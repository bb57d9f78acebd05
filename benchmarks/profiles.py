"""How each VAD profile cuts the audio it is meant for: `python -m benchmarks.profiles CORPUS`."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from auricle.speech.profiles import Library, VadProfile
from auricle.speech.turns.detector import Signal, TurnDetector

from .corpus import RATE
from .scenes import Scene, Stage

CLIPPED_MS = 50


def ended_turns(audio: np.ndarray, profile: VadProfile) -> list[Signal]:
    detector = TurnDetector(profile, RATE, 30_000)
    signals = detector.push(audio) + detector.close("close")
    return [signal for signal in signals if signal.kind in ("silence", "max_length", "close")]


def measure(profile: VadProfile, scenes: Iterable[Scene], noises: Sequence[np.ndarray]) -> dict[str, float]:
    missed, clipped, split, waits = [], [], [], []
    for scene in scenes:
        start_ms, end_ms = scene.speech_ms
        turns = [signal.turn for signal in ended_turns(scene.audio, profile)]
        turns = [turn for turn in turns if turn.start_ms < end_ms and turn.end_ms > start_ms]
        missed.append(not turns)
        if turns:
            clipped.append(max(turns[0].start_ms - start_ms, end_ms - turns[-1].end_ms) > CLIPPED_MS)
            split.append(len(turns) > 1)
            waits.append(turns[-1].speech_end_ms + profile.silence_ms - end_ms)
    return {
        "missed %": 100 * np.mean(missed),
        "clipped %": 100 * np.mean(clipped),
        "split %": 100 * np.mean(split),
        "median wait ms": np.median(waits),
        "noises with a turn %": 100 * np.mean([bool(ended_turns(noise, profile)) for noise in noises]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    stage = Stage(parser.parse_args().corpus, every=2, offset=1)  # The profiles were tuned on the others.
    library, baseline = Library.shipped(), "near-field"
    conditions = {
        "near-field": stage.near_field,
        "telephone": stage.telephone,
        "far-field": stage.far_field,
        "vehicle": stage.vehicle,
        "dictation": stage.dictation,
        "safe": stage.near_field,
    }
    for name, make_scenes in conditions.items():
        scenes = list(make_scenes())
        for profile in dict.fromkeys((name, baseline)):
            figures = measure(library.find(VadProfile, profile), scenes, stage.noises)
            shown = ", ".join(f"{label} {value:.0f}" for label, value in figures.items())
            print(f"{make_scenes.__name__} audio ({len(scenes)}), {profile} profile: {shown}")


if __name__ == "__main__":
    main()
