"""Splitting a text into words, and joining texts, with or without spaces as the script has it."""

import re
from collections.abc import Iterable

from .spelling import HAN

_UNSPACED = f"{HAN}\u3040-\u30fa"
_WORD = re.compile(rf"\W*(?:[{_UNSPACED}]|[^\s{_UNSPACED}，。？！；：、]+)[^\w\s“‘《「（]*(?:\W+$)?")
_CHINESE = re.compile("[\u3000-\u9fff\uff00-\uff65]")


def split_words(text: str) -> list[str]:
    """Words are what spaces separate, and single characters in Chinese and Japanese."""
    return _WORD.findall(text)


def join_texts(texts: Iterable[str]) -> str:
    return "".join(text + separator_after(text) for text in texts).strip()


def separator_after(text: str) -> str:
    """A space, except after Chinese."""
    return "" if not text or _CHINESE.match(text[-1]) else " "
