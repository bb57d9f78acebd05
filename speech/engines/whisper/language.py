"""Choosing the language of an utterance from what the model heard and what the session expects."""

import math
from collections.abc import Collection, Mapping

from ...text.spelling import in_script
from ..model import Decoding
from .lexicon import is_nonsense

EXPECTED = ("en", "zh")
CLOSE_CALL = 3.0
FIT_WEIGHT = 5.0
FOREIGN_PROBABILITY, FOREIGN_S = 0.9, 2.0
"""What it takes to name a language that the session does not allow. Accents seldom get this far."""


def likely_languages(
    probabilities: Mapping[str, float], previous: str | None, seconds: float
) -> dict[str, float]:
    """The best language with its log score, then the runner-up if it is close enough to be worth decoding.

    Whisper is often sure and wrong about one word, so short audio counts less. The lean to the previous
    language is slight, because decoding in the wrong one translates.
    """
    is_sentence = seconds > 2.5

    def score(language: str) -> float:
        prior = (2 if is_sentence else 4) * (language in EXPECTED or language == previous) + (
            language == previous
        )
        # Whisper takes an accent for its language far more often than it takes a sentence for English.
        prior += is_sentence and language == "en"
        return prior + math.log(probabilities[language] + 1e-9)

    ranked = sorted(probabilities, key=score, reverse=True)[:2]
    return {
        language: score(language) for language in ranked if score(ranked[0]) - score(language) < CLOSE_CALL
    }


def foreign_language(
    probabilities: Mapping[str, float], allowed: Collection[str], seconds: float
) -> str | None:
    best = max(probabilities, key=probabilities.__getitem__)
    is_clear = probabilities[best] >= FOREIGN_PROBABILITY and seconds >= FOREIGN_S
    return best if is_clear and best not in allowed else None


def fit(decoding: Decoding, language: str, text: str) -> float:
    """What a decoding adds to its language's score. In the wrong language, Whisper is unsure or loops."""
    is_stuck = not decoding.finished or len(set(decoding.tokens)) < len(decoding.tokens) / 2
    is_wrong = is_stuck or (language == "zh" and is_nonsense(in_script(text, "simplified")))
    return FIT_WEIGHT * (decoding.log_probability - is_wrong)
