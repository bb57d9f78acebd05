"""Labelled recordings, and the error rate of transcripts against them."""

import json
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np

from auricle.speech.evaluation.text import error_rate, units

__all__ = ["PEER_MODEL", "RATE", "Clip", "decode_audio", "error_rate", "read_clips", "units"]

RATE = 16_000
PEER_MODEL = "openai/whisper-small"
"""What peers run beside the default models."""


def decode_audio(path: Path, rate: int = RATE, channel: int | None = None) -> np.ndarray:
    """One channel of a stereo file, or else the mix."""
    resampler = av.AudioResampler("s16p", "mono" if channel is None else "stereo", rate)
    with av.open(path) as container:
        frames = (
            part for frame in chain(container.decode(audio=0), [None]) for part in resampler.resample(frame)
        )
        return np.concatenate([frame.to_ndarray()[channel or 0] for frame in frames]) / np.float32(32_768)


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    text: str
    language: str | None
    labels: dict

    def audio(self, rate: int = RATE) -> np.ndarray:
        return decode_audio(self.path, rate)


@dataclass(frozen=True)
class CallTurn(Clip):
    """What one party says in a stereo call, cut out by its labelled times."""

    def audio(self, rate: int = RATE) -> np.ndarray:
        channel = decode_audio(self.path, rate, self.labels["channel"])
        return channel[int(self.labels["start_s"] * rate) : int(self.labels["end_s"] * rate)]


def read_clips(folder: Path) -> list[Clip]:
    """The clips that `folder`/manifest.jsonl lists. A call whose turns have text gives those."""
    clips: list[Clip] = []
    for row in map(json.loads, (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines()):
        path, turns = folder / row["audio"], [turn for turn in row.get("turns", ()) if "text" in turn]
        for number, turn in enumerate(turns):
            if text := " ".join(re.sub(r"\[\w+\]|<unk>", "", turn["text"]).split()):
                labels = row | turn | {"duration_s": turn["end_s"] - turn["start_s"]}
                clips.append(CallTurn(f"{row['id']}-{number}", path, text, row["language"], labels))
        if not turns:
            clips.append(Clip(row["id"], path, row["text"] or "", row["language"], row))
    return clips
