"""What a text shows of its language."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from .spelling import HAN

FEWEST_WORDS = 3
USUAL_LEAD = 12.0
"""In log probability. Names and short phrases of any language can seem a little more like another."""
_ONE_SHORT_WORD = re.compile(rf"\W*([^\s{HAN}]+|[{HAN}]{{1,2}}\W*)")


def written_in(text: str, allowed: Sequence[str]) -> str:
    """Chinese or English by the script, unless that is not allowed."""
    language = "zh" if re.search(f"[{HAN}]", text) else "en"
    return language if language in allowed else allowed[0]


def is_one_short_word(text: str) -> bool:
    """Too little to say that the caller has changed language."""
    return _ONE_SHORT_WORD.fullmatch(text) is not None and len(text) <= 12


def identify(text: str, allowed: Collection[str], usual: str) -> str:
    """By its spelling. It takes clear evidence to leave the `usual` one, which must be allowed."""
    if len(allowed) < 2 or (text.isascii() and len(text.split()) < FEWEST_WORDS):
        return usual
    scores = {language: score for language, score in _identifier().rank(text.lower()) if language in allowed}
    return max(scores, key=lambda language: scores[language] + USUAL_LEAD * (language == usual))


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE)
