"""Labelled recordings, and the error rate of transcripts against them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from faster_whisper import decode_audio

from auricle.speech.evaluation.text import error_rate, units

__all__ = ["RATE", "Clip", "error_rate", "read_clips", "units"]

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
