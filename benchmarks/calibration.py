"""Fits the weights of `speech/recognition/calibration.json` on half of a corpus.

python -m benchmarks.calibration CORPUS

`benchmarks.commits` checks them on the other half.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from auricle.speech.engines import Request, Transcript
from auricle.speech.engines.streams import Stream, StreamEngine
from auricle.speech.evaluation.conditions import Conditions, plan
from auricle.speech.evaluation.manifest import read_manifests
from auricle.speech.evaluation.recording import Recording
from auricle.speech.evaluation.trial import Setup, Trial
from auricle.speech.evaluation.tuning import hold_out
from auricle.speech.profiles import Library
from auricle.speech.recognition import calibration
from auricle.speech.recognition.coverage import widest_gap
from auricle.speech.scheduling.workers import Workers
from auricle.speech.settings import Settings
from auricle.speech.text.agreement import shared_words
from auricle.speech.text.words import split_words

from .corpus import units

SETS = ("calls", "librispeech", "accented_en", "telephone", "commands", "digits", "mandarin", "code_switch")
MODELS = ("parakeet+small", "parakeet", "small")
FEWEST_FINALS = 40
RIDGE = 1.0


class Sample(BaseModel):
    said: str
    is_right: bool
    heard: Transcript


class Uncalibrated(calibration.Calibrated):
    def open(self) -> Stream:
        return _Noting(self.engine)


class _Noting(Stream):
    """Notes coverage, as calibration is shown it, and changes nothing."""

    def __init__(self, engine: StreamEngine) -> None:
        self._stream = engine.open()

    async def read(self, request: Request) -> Transcript:
        heard = await self._stream.read(request)
        return replace(heard, unheard_ms=widest_gap(request, heard).speech_ms)


def halves(corpus: Path, sets: Sequence[str] = SETS) -> tuple[list[Recording], list[Recording]]:
    """Those to fit on, and those to report on. No speaker is in both."""
    return hold_out(read_manifests([corpus / name for name in sets]), 0.5, Conditions())


def samples(corpus: Path, model: str) -> Iterator[Sample]:
    """The default models also hear them as noisy calls, which have more mistakes to learn from."""
    calibrated = Settings(model=model).load_engine().engine.engine  # Inside the workers and the coverage.
    workers, (seen, _) = Workers(Uncalibrated(calibrated.engine)), halves(corpus)
    setup = Setup(Library.shipped(), changes={"partials": False, "early": False})
    noisy = Conditions(codec="mulaw", noise=corpus / "noise", snr_db=20)
    for conditions in [Conditions(), noisy] if model == MODELS[0] else [Conditions()]:
        trial = partial(Trial(setup, conditions, setup.tail_ms), engine=workers)
        with ThreadPoolExecutor(3) as threads:
            for case in threads.map(trial, plan(seen, conditions)):
                finals = {turn.final.item_id: turn.final for turn in case.turns if turn.final}
                for each in case.judged:
                    final = finals[each.decision.item_id]
                    fields = {name: getattr(final, name) for name in _FIELDS}
                    yield Sample(
                        said=each.said,
                        is_right=not each.mistakes,
                        heard=Transcript(**fields),
                    )


_FIELDS = ("text", "language", "confidence", "words", "model", "second_opinion", "unheard_ms")


def right_words(sample: Sample) -> list[bool]:
    """A word that is only written another way than in the label is right too."""
    words, language = [word.text for word in sample.heard.words or ()], sample.heard.language
    if sample.is_right:
        return [True] * len(words)
    shared = {at for at, _ in shared_words(words, split_words(sample.said))}
    said = f" {units(sample.said, language)} "
    return [
        at in shared or (language == "en" and not word.isalpha() and f" {units(word)} " in said)
        for at, word in enumerate(words)
    ]


def logistic_fit(
    signs: Sequence[calibration.Signs], outcomes: Sequence[bool], prior: str
) -> dict[str, float]:
    """By Newton's method. Few mistakes leave the weights near taking the sign `prior` at its word."""
    names = list(signs[0])
    x, y = np.array([[each[name] for name in names] for each in signs], float), np.array(outcomes, float)
    weights, centre = np.zeros(len(names)), np.array([name == prior for name in names], float)
    for _ in range(50):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (p * (1 - p))) @ x + RIDGE * np.eye(len(names))
        weights += np.linalg.solve(curvature, x.T @ (y - p) - RIDGE * (weights - centre))
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def fit(own: Sequence[Sample]) -> dict[str, dict[str, float]]:
    signs = [calibration.word_signs(each.heard) for each in own]
    outcomes = [is_right for each in own for is_right in right_words(each)]
    word = logistic_fit([each for words in signs for each in words], outcomes, "own")
    finals = [
        calibration.final_signs(
            [calibration.probability(word, each) for each in words], sample.heard.unheard_ms
        )
        for words, sample in zip(signs, own, strict=True)
    ]
    return {"word": word, "final": logistic_fit(finals, [each.is_right for each in own], "words")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--samples", type=Path, default=Path("calibration"), help="a folder that keeps them")
    parser.add_argument("--models", nargs="+", default=MODELS)
    args = parser.parse_args()
    args.samples.mkdir(exist_ok=True)
    heard: list[Sample] = []
    for model in args.models:
        if not (file := args.samples / f"{model}.jsonl").exists():
            file.write_text(
                "\n".join(each.model_dump_json() for each in samples(args.corpus, model)), "utf-8"
            )
        heard += map(Sample.model_validate_json, file.read_text("utf-8").splitlines())
    by_fit = defaultdict(list)
    for each in heard:
        if each.heard.words:
            by_fit[calibration.fit_name(each.heard)].append(each)
    fits = {name: fit(own) for name, own in sorted(by_fit.items()) if len(own) >= FEWEST_FINALS}
    calibration.DATA.write_text(json.dumps({"format": 1, "fits": fits}, indent=1) + "\n")
    print(*(f"{name}: fitted on {len(by_fit[name])} finals" for name in fits), sep="\n")


if __name__ == "__main__":
    main()
