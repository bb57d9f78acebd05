"""Parakeet's tokens."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from ..model import Tokens

EUROPEAN = frozenset("bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split())  # noqa: SIM905
_WORD_START = "▁"
_ENGLISH = re.compile(rf"[ -~{_WORD_START}€£]+")
_CONTROL = re.compile(r"<.+>")


class Vocabulary:
    def __init__(self, file: Path, blank: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(file))
        self._pieces = pieces = [self._tokenizer.id_to_token(token) or "<>" for token in range(blank)]
        self.languages = EUROPEAN if "<|de|>" in pieces else frozenset({"en"})
        self.closing_marks = [token for token, piece in enumerate(pieces) if piece in (".", "?", "!")]
        self._is_text = np.array([not _CONTROL.fullmatch(piece) for piece in pieces] + [True])
        is_english = np.array([bool(_ENGLISH.fullmatch(piece)) for piece in pieces] + [True])
        self._bans = [
            np.where(self._is_text & own, 0, -np.inf).astype(np.float32) for own in (True, is_english)
        ]

    def bans(self, *, english: bool) -> np.ndarray:
        """Added to the scores, it rules out control tokens, and for English the letters of other languages.

        The model cannot be told the language, and would take a short English word for "sí" or "да".
        """
        return self._bans[english]

    def tokens_of(self, text: str, language: str) -> Tokens:
        """Letters that it does not have are left out."""
        tokens = self._tokenizer.encode(text.encode(errors="ignore").decode(), add_special_tokens=False).ids
        return tuple(token for token in tokens if token < len(self._pieces) and self._is_text[token])

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self._pieces[token] for token in tokens).replace(_WORD_START, " ")

    def is_mark(self, token: int) -> bool:
        piece = self._pieces[token]
        return piece != _WORD_START and not any(map(str.isalnum, piece))

    def starts_word(self, token: int) -> bool:
        return self._pieces[token].startswith(_WORD_START)

    def start_alike(self, one: int, other: int) -> bool:
        """Whether both tokens could begin the same word."""
        short, long = sorted((self._pieces[token].lower() for token in (one, other)), key=len)
        return short.startswith(_WORD_START) and (
            short == long or (len(short) > 2 and long.startswith(short))
        )
