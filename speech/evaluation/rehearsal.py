"""A session's speech probabilities, kept so that the turn detector can try other settings on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..engines import Audio
from ..events import Meter
from ..profiles import VadProfile
from ..turns.detector import TurnDetector
from ..turns.silero import WINDOW_MS, Silero
from .boundaries import score_boundaries
from .conditions import Problem, Script
from .metrics import Sheet
from .scene import Truth, build_scene
from .trial import NO_MODEL, Trial
from .turns import Turn
from .wire import send

RATE_HZ = 1_000  # The detector needs only the loudness of the audio, to know where to cut a long turn.


@dataclass(frozen=True)
class Rehearsal:
    truth: Truth
    problems: list[Problem]
    rate_hz: int
    levels_dbfs: np.ndarray
    probabilities: np.ndarray

    def score(self, sheet: Sheet, profile: VadProfile) -> None:
        score_boundaries(sheet, self.truth, list(self._turns(profile)), agent_ms=0)

    def _turns(self, profile: VadProfile) -> Iterator[Turn]:
        audio = np.outer(10 ** (self.levels_dbfs / 20), np.resize([1, -1], WINDOW_MS)).ravel()
        detector = TurnDetector(profile, RATE_HZ, NO_MODEL.max_audio_ms, _KnownScores(self.probabilities))
        wait_ms, opened_at = -(-profile.silence_ms // WINDOW_MS) * WINDOW_MS, 0
        for signal in detector.push(audio.astype(np.float32)) + detector.close("close"):
            turn = signal.turn
            if signal.kind == "started":
                opened_at = turn.end_ms
            elif signal.kind in ("silence", "max_length", "close"):
                closed_at = turn.speech_end_ms + wait_ms
                yield Turn((turn.start_ms, turn.end_ms), opened_at, closed_at, final_at=closed_at)


@dataclass(frozen=True)
class Rehearse:
    """Plays a script once, without a model, and keeps what the session's meter showed."""

    trial: Trial

    def __call__(self, script: Script, _: object) -> Rehearsal:
        conditions = self.trial.conditions
        scene = build_scene(script, conditions, self.trial.tail_ms)
        size = int(scene.truth.duration_ms // WINDOW_MS) + 2
        rehearsal = Rehearsal(scene.truth, scene.problems, 0, np.full(size, -100.0), np.zeros(size))
        if not len(scene.audio):
            return rehearsal
        wire = send(scene, conditions, script.name)
        for _at, event in self.trial.play(wire, None, meter=True):
            if isinstance(event, Meter):
                first = event.start_ms // WINDOW_MS
                windows, room = slice(first, first + len(event.probabilities)), max(size - first, 0)
                rehearsal.levels_dbfs[windows] = event.levels_dbfs[:room]
                rehearsal.probabilities[windows] = event.probabilities[:room]
        return replace(rehearsal, rate_hz=wire.contract.sample_rate_hz)


class _KnownScores(Silero):
    def __init__(self, probabilities: np.ndarray) -> None:
        self._ahead = iter(probabilities.tolist())

    def score(self, windows: Audio, restore_bass: bool = False) -> list[float]:
        return list(islice(self._ahead, len(windows)))
