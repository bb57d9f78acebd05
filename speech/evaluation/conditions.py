"""What can be layered on recordings, and the plan of sessions that follows from it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..errors import AuricleError
from ..models import Model, explained
from .acoustics import read_audio
from .manifest import read_sounds
from .recording import Recording

DEFAULT_SNR_DB = 10
VOICE_CHOICES = 3  # Spares, in case a file is bad.


class Conditions(Model):
    seed: int = 0
    gain_db: float = Field(default=0, ge=-60, le=40)
    rooms: Path | None = None
    noise: Path | None = None
    snr_db: float | None = Field(default=None, ge=-20, le=80)
    interruption_db: float | None = Field(default=None, ge=-20, le=80)
    """The caller starts while the agent plays, whose echo is this much quieter."""
    double_talk_db: float | None = Field(default=None, ge=-20, le=80)
    """A second voice, this much quieter, talks over the caller."""
    codec: Literal["pcm", "mulaw", "alaw", "opus"] = "pcm"
    loss_percent: float = Field(default=0, ge=0, le=50)
    jitter_ms: float = Field(default=0, ge=0, le=1_000)
    reconnect_every_s: float | None = Field(default=None, ge=2)
    join: int = Field(default=1, ge=1, le=500)
    """How many recordings make one session."""
    agent_ms: float = Field(default=0, ge=0, le=60_000)
    """From a gate's decision to the agent's first sound."""
    labels_only: bool = False
    """Whether to do without boundaries that are estimated from level."""
    all_captions: bool = False
    """Whether every turn of a long session gets captions, and not a sample."""

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        if self.snr_db is not None and self.noise is None:
            raise ValueError("--snr needs --noise, the recordings to mix in")
        return self

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self:
        with explained("bad_settings", "Conditions"):
            return cls(**{name: options[name] for name in cls.model_fields})

    def describe(self) -> str:
        snr_db = DEFAULT_SNR_DB if self.snr_db is None else self.snr_db
        layers = [
            self.gain_db and f"a gain of {self.gain_db:g} dB",
            self.rooms and "room echo",
            self.noise and f"noise at {snr_db:g} dB SNR",
            self.interruption_db is not None and f"interruption with echo {self.interruption_db:g} dB down",
            self.double_talk_db is not None and f"double talk {self.double_talk_db:g} dB down",
            self.codec != "pcm" and f"{self.codec} at 8 kHz",
            self.loss_percent and f"{self.loss_percent:g} % packet loss",
            self.jitter_ms and f"{self.jitter_ms:g} ms jitter",
            self.reconnect_every_s and f"a reconnect every {self.reconnect_every_s:g} s",
            self.join > 1 and f"{self.join} recordings a session",
        ]
        return ", ".join(layer for layer in layers if isinstance(layer, str)) or "as recorded"

    def random(self, name: str, purpose: str) -> np.random.Generator:
        """One stream for each session and layer, so that adding one changes none of the others."""
        return np.random.default_rng(list(hashlib.sha256(f"{self.seed}:{name}:{purpose}".encode()).digest()))


@dataclass(frozen=True)
class Problem:
    """Something that was left out."""

    name: str
    message: str


@dataclass(frozen=True)
class Script:
    """All that goes into one session."""

    name: str
    recordings: tuple[Recording, ...]
    noise: Path | None = None
    room: Path | None = None
    voices: tuple[Recording, ...] = ()

    @property
    def source(self) -> str:
        sources = {recording.source for recording in self.recordings}
        return sources.pop() if len(sources) == 1 else "joined"


def plan(recordings: Sequence[Recording], conditions: Conditions) -> list[Script]:
    speakers = [recording for recording in recordings if recording.said or recording.speech]
    needs_voices = conditions.interruption_db is not None or conditions.double_talk_db is not None
    if needs_voices and len(speakers) < 2:
        raise AuricleError("bad_settings", "The second voice needs a second recording with labelled speech.")
    noises, rooms = _Sounds(conditions.noise), _Sounds(conditions.rooms)
    scripts = []
    for name, group in _sessions(recordings, conditions):
        drawn = conditions.random(name, "voices").permutation(len(speakers))[: 4 * VOICE_CHOICES]
        others = sorted((speakers[index] for index in drawn), key=group.__contains__) if needs_voices else []
        noise, room = (
            noises.draw(conditions.random(name, "noise")),
            rooms.draw(conditions.random(name, "room")),
        )
        scripts.append(Script(name, group, noise, room, tuple(others[:VOICE_CHOICES])))
    return scripts


def _sessions(
    recordings: Sequence[Recording], conditions: Conditions
) -> Iterator[tuple[str, tuple[Recording, ...]]]:
    if conditions.join == 1:
        yield from ((recording.name, (recording,)) for recording in recordings)
        return
    order = conditions.random("", "join").permutation(len(recordings)).tolist()
    for number, first in enumerate(range(0, len(order), conditions.join), 1):
        yield (
            f"session {number}",
            tuple(recordings[index] for index in order[first : first + conditions.join]),
        )


class _Sounds:
    """A bad one stops the run before it starts, since it would spoil sessions that have no fault."""

    def __init__(self, path: Path | None) -> None:
        self._files = [sound.audio for sound in read_sounds(path)] if path else []
        self._checked: set[Path] = set()
        if path and not self._files:
            raise AuricleError("bad_settings", f"{path} holds no audio files to layer on.")

    def draw(self, random: np.random.Generator) -> Path | None:
        if not self._files:
            return None
        if (file := self._files[random.integers(len(self._files))]) not in self._checked:
            try:
                read_audio(file, first_s=1)
            except AuricleError as error:
                raise AuricleError("bad_settings", f"{file}: {error}") from None
            self._checked.add(file)
        return file
