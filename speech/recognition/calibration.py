"""Confidence as the probability of being right: of each word, and of the whole final.

Both are logistic in the signs below. `benchmarks/calibration.py` fits the weights in `calibration.json`.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..engines import Request, Transcript, Word
from ..engines.streams import Stream, StreamEngine
from ..entities.key_facts import differ_in_key_facts, key_spans
from ..text.agreement import shared_words
from ..text.words import split_words
from .coverage import WORTH_HEARING_MS, widest_gap
from .words import floored

DATA = Path(__file__).with_suffix(".json")
STAND_IN = "openai/whisper-small"
CAUTION = 0.5
"""Taken off the log odds of a model or language that was not fitted, and has the stand-in's weights."""
type Signs = dict[str, float]
type Fits = Mapping[str, Mapping[str, Mapping[str, float]]]
"""For each model and language, the weights of a word's signs and of a final's."""


def word_signs(heard: Transcript) -> list[Signs]:
    words, second = heard.words or (), heard.second_opinion
    agreed = _agreed(heard.text, words, second) if second is not None else set()
    common = {"bias": 1, "turn": _log_odds(heard.confidence or 0), "short": 1 / len(words)} if words else {}
    return [
        common
        | {
            "own": _log_odds(word.confidence or 0),
            "agreed": at in agreed,
            "disputed": (is_disputed := second is not None and at not in agreed),
            "disputed_alone": is_disputed and len(words) == 1,
        }
        for at, word in enumerate(words)
    ]


def final_signs(words: Sequence[float], unheard_ms: int) -> Signs:
    """`words` are the calibrated confidences. A wider gap is heard again, and then counts for itself."""
    unheard = min(unheard_ms / WORTH_HEARING_MS, 1)
    return {"bias": 1, "words": _log_odds(math.prod(words)), "unheard": unheard}


def probability(weights: Mapping[str, float], signs: Signs, caution: float = 0) -> float:
    return 1 / (1 + math.exp(caution - sum(weights[name] * value for name, value in signs.items())))


def fit_name(heard: Transcript) -> str:
    return f"{heard.model} {heard.language}"


def calibrated(heard: Transcript, unheard_ms: int, fits: Fits) -> Transcript:
    if not heard.words:
        return heard
    fit, caution = fits.get(fit_name(heard)), 0
    if fit is None:
        fit, caution = fits.get(f"{STAND_IN} {heard.language}") or fits[f"{STAND_IN} en"], CAUTION
    each = [probability(fit["word"], signs, caution) for signs in word_signs(heard)]
    whole = probability(fit["final"], final_signs(each, unheard_ms))
    words = tuple(replace(word, confidence=own) for word, own in zip(heard.words, each, strict=True))
    return replace(heard, words=words, confidence=floored(whole, words))


class Calibrated:
    """For requests with word times. Captions keep the model's own figure."""

    def __init__(self, engine: StreamEngine) -> None:
        self.engine, self.capabilities, self.workers = engine, engine.capabilities, engine.workers

    def open(self) -> Stream:
        return _CalibratedStream(self.engine.open())


class _CalibratedStream(Stream):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    async def read(self, request: Request) -> Transcript:
        heard = await self._stream.read(request)
        if request.partial or request.known_text is not None:
            return heard
        return calibrated(heard, widest_gap(request, heard).speech_ms, shipped_fits())

    def close(self) -> None:
        self._stream.close()


def _agreed(text: str, words: Sequence[Word], second: str) -> set[int]:
    """A number is agreed on however each model writes it."""
    agreed = {at for at, _ in shared_words([word.text for word in words], split_words(second))}
    if (
        len(agreed) < len(words)
        and (spans := list(key_spans(text)))
        and not differ_in_key_facts(text, second)
    ):
        end = 0
        for at, word in enumerate(words):
            start, end = end, word.end_in(text, end)
            agreed |= {at} if any(a < end and start < b for a, b in spans) else set()
    return agreed


def _log_odds(share: float) -> float:
    share = min(max(share, 1e-3), 1 - 1e-3)
    return math.log(share / (1 - share))


@cache
def shipped_fits() -> Fits:
    return json.loads(DATA.read_text(encoding="utf-8"))["fits"]
