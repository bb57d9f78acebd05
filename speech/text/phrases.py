"""The phrases that a user wants favoured, as a model might spell them."""

import re
from collections.abc import Iterable

from .spelling import in_script

MOST_NAMES = 100
_NAME = re.compile(r"\b[A-Z][^\W_]{3,}")


def spellings(phrase: str) -> tuple[str, ...]:
    """As it starts a sentence, as it was given, and in other cases and scripts."""
    cases = (phrase[0].upper() + phrase[1:], phrase, phrase.lower(), phrase.title())
    return tuple(dict.fromkeys((*cases, in_script(phrase, "simplified"), in_script(phrase, "traditional"))))


def favoured_spellings(hotwords: Iterable[str], prompt: str) -> list[str]:
    """For a model that cannot read a prompt: the hotwords, and the prompt's last capitalized words."""
    phrases = filter(None, map(str.strip, hotwords))
    return [
        *(each for phrase in phrases for each in spellings(phrase)[:2]),
        *_NAME.findall(prompt)[-MOST_NAMES:],
    ]
