"""Labelled recordings, and the error rate of transcripts against them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jiwer
import numpy as np
from faster_whisper import decode_audio
from opencc import OpenCC
from whisper_normalizer.english import EnglishTextNormalizer

RATE = 16_000


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    text: str
    language: str | None
    labels: dict

    def audio(self, rate: int = RATE) -> np.ndarray:
        return np.asarray(decode_audio(str(self.path), rate))


def read_clips(folder: Path) -> list[Clip]:
    """The clips that `folder`/manifest.jsonl lists."""
    rows = map(json.loads, (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines())
    return [Clip(row["id"], folder / row["audio"], row["text"] or "", row["language"], row) for row in rows]


def error_rate(references: Sequence[str], transcripts: Sequence[str], language: str | None) -> float:
    """Percent of characters wrong in Chinese, and of words otherwise."""
    return 100 * jiwer.wer(
        *([units(text, language) for text in texts] for texts in (references, transcripts))
    )


def units(text: str, language: str | None = "en") -> str:
    """The scored units of `text`, with spaces between them."""
    english, simplified = _normalizers()
    return (
        " ".join(re.findall(r"\w", simplified.convert(text).lower())) if language == "zh" else english(text)
    )


@cache
def _normalizers() -> tuple[EnglishTextNormalizer, OpenCC]:
    return EnglishTextNormalizer(), OpenCC("t2s")
