"""Choosing the language of an utterance from what the model heard and what the session expects."""

import math
from collections.abc import Mapping

EXPECTED = ("en", "zh")


def choose_language(probabilities: Mapping[str, float], previous: str | None, seconds: float) -> str:
    """Whisper is often sure and wrong about one word, so what it heard counts for more as the audio grows."""
    trust = min(1.0, (seconds / 2.5) ** 2)

    def score(language: str) -> float:
        prior = 2.0 * (language in EXPECTED) + 1.5 * (language == previous)
        return prior + trust * math.log(max(probabilities[language], 1e-4))

    return max(probabilities, key=score)
