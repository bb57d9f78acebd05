"""The only component that opens and closes turns. Positions are sample numbers on the track's timeline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..engines import Audio
from ..events import EndReason
from ..profiles import VadProfile
from .silero import QUIET_PROBABILITY, WINDOW_MS, Silero, voiced_spans

HINT_LASTS_MS = 1_000
LEAD_IN_GAP_WINDOWS = 10  # A faint first word has dips this long.
MID_SPEECH_MS = 192  # Audio that stops after less silence than this may have stopped between two words.
CUT_SMOOTHING_WINDOWS = 5  # Longer than the closure of a stop consonant, shorter than a breath.


@dataclass(frozen=True, eq=False)
class Turn:
    """An utterance so far. Its audio begins at `start_ms` and has padding around the speech."""

    audio: Audio
    start_ms: int
    end_ms: int
    speech_start_ms: int
    speech_end_ms: int
    voice_probability: float
    longest_pause_ms: int = 0
    """Of those after which the speech went on."""
    scores: Sequence[float] = ()
    """The speech probability of each window from `speech_start_ms` on."""

    @property
    def speech(self) -> tuple[tuple[int, int], ...]:
        """The stretches of clear speech, in ms from `start_ms`."""
        lead_ms = self.speech_start_ms - self.start_ms
        return tuple((lead_ms + start, lead_ms + end) for start, end in voiced_spans(self.scores))


@dataclass(frozen=True)
class Signal:
    kind: Literal["started", "grew", "paused", "resumed"] | EndReason
    turn: Turn
    cut_off: bool = False
    """The turn has ended, though the speaker may not have finished."""


class TurnDetector:
    def __init__(
        self, profile: VadProfile, rate_hz: int, max_audio_ms: int, silero: Silero | None = None
    ) -> None:
        self.on_scored: Callable[[int, Audio, list[float]], None] | None = None
        """Is given the start time, the windows and the speech probabilities of each new stretch."""
        self.least_wait_ms = 0
        """Of every pause for which `wait_for` has not been called."""
        self._rate_hz = rate_hz
        self._max_audio_ms = max_audio_ms
        self._window = self._samples(WINDOW_MS)
        self._profile = profile
        self._silero = silero or Silero(profile.weights, profile.weights_sha256)
        self._audio = np.zeros(0, np.float32)  # Replaced and never written to, so turns may share it.
        self._origin = 0
        self._scores: list[float] = []  # One for each whole window of the audio.
        self._onset: int | None = None  # Of speech that may yet prove too short.
        self._start: int | None = None  # Of the open turn, padding included.
        self._speech_end = self._longest_pause = 0
        self._pause: Turn | None = None  # The turn as it stood when the present pause began.
        self._wait_ms: int | None = None  # Replaces the profile's silence wait in the present pause.
        self._floor = 0  # Audio before this belongs to an earlier turn.
        self._hinted_until = 0
        self._in_gap = False
        self._broken_until = -1  # The end of the latest gap that began in mid-speech.

    @property
    def is_open(self) -> bool:
        return self._start is not None

    @property
    def received_ms(self) -> int:
        return self._ms(self._received)

    @property
    def held_from_ms(self) -> int:
        """No turn, open or to come, includes audio before this."""
        return self._ms(self._origin)

    @property
    def silent_ms(self) -> int:
        return self._ms(self._scored - self._speech_end)

    @property
    def until_pause_ms(self) -> float:
        """How much more silence would pause the open turn."""
        return math.inf if self._pause else self._until_silent_for(self._pause_ms)

    @property
    def until_end_ms(self) -> float:
        return math.inf if self._profile.mode == "manual" else self._until_silent_for(self._silence_ms)

    def start_at(self, start_ms: float, floor_ms: int) -> None:
        """For a stream taken up at `start_ms`, whose audio before `floor_ms` belongs to an earlier turn."""
        self._origin, self._floor = self._samples(start_ms), self._samples(floor_ms)

    def configure(self, profile: VadProfile) -> None:
        if (profile.weights, profile.weights_sha256) != (self._profile.weights, self._profile.weights_sha256):
            self._silero = Silero(profile.weights, profile.weights_sha256)
        self._profile = profile

    def push(self, audio: Audio) -> list[Signal]:
        self._audio = np.concatenate([self._audio, audio])
        unscored = self._audio[len(self._scores) * self._window :]
        windows = unscored[: len(unscored) - len(unscored) % self._window].reshape(-1, self._window)
        signals: list[Signal] = []
        scores = self._silero.score(windows, self._profile.restore_bass) if len(windows) else []
        if self.on_scored and scores:
            self.on_scored(self._ms(self._scored), windows, scores)
        for score in scores:
            self._scores.append(score)
            signals += self._step(score)
        if self.is_open and not self._pause:
            signals.append(Signal("grew", self._turn(self._scored)))
        self._trim()
        return signals

    def skip(self, duration_ms: float) -> list[Signal]:
        """Lets time pass without audio. It counts as silence, but a long stretch costs nothing."""
        remaining = self._samples(duration_ms)
        signals: list[Signal] = []
        if self._onset is not None and self.silent_ms < MID_SPEECH_MS:
            self._broken_until = self._received + remaining
        while remaining and (self.is_open or self._audio.any()):
            size = min(remaining, self._rate_hz)
            signals += self.push(np.zeros(size, np.float32))
            remaining -= size
            self._in_gap = True  # At a tiny threshold zeros are speech, and this would never end.
        self._origin, self._in_gap = self._origin + remaining, False
        self._onset = self._onset if self.is_open else None
        return signals

    def close(self, reason: EndReason, *, forced: bool = False) -> list[Signal]:
        """Ends the turn now, with all the audio that has come.

        If the end is `forced` on the caller, a short pause is no sign that they had finished.
        """
        signals = []
        if not self.is_open and self._onset is not None:  # The stream ends inside a word.
            signals.append(self._open())
        if self.is_open:
            is_early = self.silent_ms < (self._silence_ms if forced else MID_SPEECH_MS)
            turn = self._pause or self._turn(self._received)
            signals.append(self._end(reason, turn, cut_off=is_early and reason != "commit"))
        self._floor = self._received
        return signals

    def hint(self, *, speaking: bool) -> list[Signal]:
        """Speech is believed sooner after a start hint. A stop hint starts the early transcript."""
        self._hinted_until = self._received + self._samples(HINT_LASTS_MS) if speaking else 0
        if speaking or not self.is_open or self._pause:
            return []
        self._pause = self._turn(self._received)
        return [Signal("paused", self._pause)]

    def wait_for(self, silence_ms: int) -> list[Signal]:
        """Sets how long the present pause must last. If it has lasted that long, the turn ends."""
        self._wait_ms = silence_ms
        return [self._end("silence", self._pause)] if self._pause and self._has_waited else []

    def _step(self, score: float) -> list[Signal]:
        profile, position = self._profile, self._scored
        under_way = self._onset is not None and not self._pause
        lenient = under_way or position <= self._hinted_until
        speech = score >= (self._release_threshold if lenient else profile.threshold)
        speech &= position - self._window >= self._floor and not self._in_gap
        signals = []
        if speech:
            quiet = position - self._window - self._speech_end
            self._longest_pause = max(self._longest_pause, quiet) if self.is_open else 0
            self._speech_end = position
            if self._onset is None:
                self._onset = position - self._window
            if not self.is_open and self._ms(position - self._onset) >= profile.min_speech_ms:
                signals.append(self._open())
            elif self._pause:
                self._pause = self._wait_ms = None
                signals.append(Signal("resumed", self._turn(position)))
        elif not self.is_open:
            self._onset = None
        else:
            if self._has_waited:
                return [self._end("silence", self._pause or self._turn(position))]
            if self.silent_ms >= self._pause_ms and not self._pause:
                self._pause = self._turn(position)
                signals.append(Signal("paused", self._pause))
        longest_ms = min(profile.max_segment_ms, self._max_audio_ms)
        if self._start is not None and self._ms(position + 2 * self._window - self._start) > longest_ms:
            signals += [self._end("max_length", self._pause)] if self._pause else self._cut(self._start)
        return signals

    def _open(self) -> Signal:
        assert self._onset is not None
        self._onset = self._traced_back(self._onset)
        padded = self._onset - self._samples(self._profile.prefix_padding_ms)
        self._start = max(padded, self._floor, self._origin)
        return Signal("started", self._turn(self._scored))

    def _traced_back(self, onset: int) -> int:
        """Silero may take a second to be sure of a soft voice, and padding for that would cost every turn."""
        earliest = max(onset - self._samples(self._profile.lead_in_ms), self._floor, self._origin)
        for position in range(onset - self._window, earliest - 1, -self._window):
            if onset - position > (LEAD_IN_GAP_WINDOWS + 1) * self._window:
                break
            if self._scores[self._index(position)] >= QUIET_PROBABILITY:
                onset = position
        return onset

    def _end(self, reason: EndReason, turn: Turn, *, cut_off: bool = False) -> Signal:
        assert self._start is not None
        cut_off |= reason == "max_length" or (reason != "commit" and self._speech_end <= self._broken_until)
        self._floor = self._start + len(turn.audio)
        self._start = self._onset = self._pause = self._wait_ms = None
        return Signal(reason, turn, cut_off)

    def _cut(self, start: int) -> list[Signal]:
        """Ends the turn at the quietest place in its second half, and opens the next one there."""
        first = self._index((start + self._scored) // 2)
        windows = self._audio[first * self._window : self._scored - self._origin].reshape(-1, self._window)
        loudness = windows.std(axis=1) * (0.1 + np.array(self._scores[first:]))
        smoothed = np.convolve(loudness, np.ones(CUT_SMOOTHING_WINDOWS), "valid")
        cut = self._origin + (first + int(smoothed.argmin()) + CUT_SMOOTHING_WINDOWS // 2) * self._window
        signals = [self._end("max_length", self._turn(cut))]
        if self._speech_end > cut:
            self._onset = cut
            signals.append(self._open())
        return signals

    def _turn(self, end: int) -> Turn:
        assert self._start is not None and self._onset is not None
        speech_end = min(self._speech_end, end)
        scores = self._scores[self._index(self._onset) : self._index(speech_end)]
        threshold = self._release_threshold
        voiced = [score for score in scores if score >= threshold]
        return Turn(
            self._audio[self._start - self._origin : end - self._origin],
            *map(self._ms, (self._start, end, self._onset, speech_end)),
            voice_probability=sum(voiced) / max(len(voiced), 1),
            longest_pause_ms=self._ms(self._longest_pause),
            scores=scores,
        )

    def _until_silent_for(self, ms: int) -> int:
        return self._ms(self._speech_end + math.ceil(ms / WINDOW_MS) * self._window - self._received)

    def _trim(self) -> None:
        needed = self._start
        if needed is None:
            onset = self._scored if self._onset is None else self._onset
            needed = onset - self._samples(self._profile.lead_in_ms + self._profile.prefix_padding_ms)
        if (windows := self._index(needed)) > 0:
            del self._scores[:windows]
            self._audio = self._audio[windows * self._window :]
            self._origin += windows * self._window

    @property
    def _release_threshold(self) -> float:
        # With a low threshold the hysteresis must not reach zero, where everything is speech.
        return max(self._profile.threshold - self._profile.hysteresis, self._profile.threshold / 2)

    @property
    def _has_waited(self) -> bool:
        return self._profile.mode == "server" and self.silent_ms >= self._silence_ms

    @property
    def _silence_ms(self) -> int:
        return max(self._profile.silence_ms, self.least_wait_ms) if self._wait_ms is None else self._wait_ms

    @property
    def _pause_ms(self) -> int:
        profile = self._profile
        return profile.pause_ms if profile.mode == "manual" else min(profile.pause_ms, profile.silence_ms)

    @property
    def _received(self) -> int:
        return self._origin + len(self._audio)

    @property
    def _scored(self) -> int:
        return self._origin + len(self._scores) * self._window

    def _index(self, position: int) -> int:
        return (position - self._origin) // self._window

    def _samples(self, ms: float) -> int:
        return round(ms * self._rate_hz / 1000)

    def _ms(self, samples: int) -> int:
        return samples * 1000 // self._rate_hz
