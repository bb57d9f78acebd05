"""One session's audio, with the truth about it. Times are milliseconds from its start."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Literal

import numpy as np

from ..engines import Audio
from ..errors import AuricleError
from . import acoustics
from .conditions import DEFAULT_SNR_DB, Conditions, Problem, Script
from .recording import TO_THE_END, Recording, Said, Span

LEAD_MS = 1_500
PAUSE_MS = (1_200, 3_000)  # Between joined recordings.
LONGEST_ESTIMATE_MS = 30_000  # A longer recording is surely not one utterance.
LABEL_SLACK_MS = 500
NOISE_FIRST_S = 300
USUAL_SPEECH_RMS = 0.05  # What noise is set against where nobody speaks.
AGENT_LEAD_MS, AGENT_STOPS_MS = 1_200, 300  # Before and after the caller starts.
MIN_OVERLAP_MS = 200


@dataclass(frozen=True)
class Passage:
    """Words whose speech lies within `span`."""

    span: Span
    said: Said


@dataclass(frozen=True)
class Overlap:
    kind: Literal["interruption", "double_talk"]
    span: Span
    survivor: Span
    """The speech of whoever holds the floor afterwards."""
    agent_text: str | None = None
    """What is playing, if the other voice is the agent's."""


@dataclass
class Truth:
    duration_ms: float = 0
    tested: list[Span] = field(default_factory=list)
    """Where a lack of speech tests the VAD: in labelled recordings, and in added noise."""
    unlabelled: list[Span] = field(default_factory=list)
    utterances: list[Span] = field(default_factory=list)
    estimated: bool = False
    """Whether some utterances were found by level, for want of labels."""
    passages: list[Passage] = field(default_factory=list)
    untranscribed: list[Span] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)


@dataclass(frozen=True)
class Scene:
    audio: Audio
    rate_hz: int
    truth: Truth
    problems: list[Problem]


def build_scene(script: Script, conditions: Conditions, tail_ms: float) -> Scene:
    """A recording that cannot be used is left out and named. If that is all of them, there is no audio."""
    sounds, problems = [], []
    for recording in script.recordings:
        try:
            sounds.append((recording, *_read(recording)))
        except AuricleError as error:
            problems.append(Problem(recording.name, f"{recording.audio}: {error}"))
    if not sounds:
        return Scene(np.zeros(0, np.float32), acoustics.WIDEBAND_HZ, Truth(), problems)
    stage = _Stage(script, conditions, max(rate_hz for *_, rate_hz in sounds))
    pauses = conditions.random(script.name, "pauses").uniform(*PAUSE_MS, len(sounds) - 1)
    for (recording, audio, rate_hz), pause_ms in zip(sounds, [LEAD_MS, *pauses], strict=True):
        stage.add(recording, acoustics.resampled(audio, rate_hz, stage.rate_hz), round(pause_ms))
    return Scene(stage.mix(tail_ms), stage.rate_hz, stage.truth, problems)


def _read(recording: Recording) -> tuple[Audio, int]:
    audio, rate_hz = acoustics.read_audio(recording.audio, channel=recording.channel)
    length_s = len(audio) / rate_hz
    for start, end in recording.speech or ():
        if start >= length_s or length_s + LABEL_SLACK_MS / 1000 < end < TO_THE_END:
            cause = f"It lasts {length_s:.1f} s, but has a label from {start:g} to {end:g}"
            raise AuricleError("bad_manifest", f"{cause}. Labels are in seconds.")
    return audio, rate_hz


class _Stage:
    def __init__(self, script: Script, conditions: Conditions, rate_hz: int) -> None:
        self.rate_hz, self.truth = rate_hz, Truth()
        self._script, self._conditions = script, conditions
        self._parts: list[Audio] = []

    def add(self, recording: Recording, audio: Audio, pause_ms: float) -> None:
        truth = self.truth
        start = truth.duration_ms + pause_ms
        truth.duration_ms = end = start + 1000 * len(audio) / self.rate_hz
        self._parts += [np.zeros(self._samples(pause_ms), np.float32), audio]

        def placed(span: Span) -> Span:
            return start + 1000 * span[0], min(start + 1000 * span[1], end)

        speech = recording.speech
        can_estimate = recording.said and end - start <= LONGEST_ESTIMATE_MS
        if speech is None and can_estimate and not self._conditions.labels_only:
            first, last = acoustics.speech_span(audio, self.rate_hz)
            speech, truth.estimated = [(first / self.rate_hz, last / self.rate_hz)], True
        truth.tested += [] if recording.speech is None else [(start, end)]
        truth.unlabelled += [(start, end)] if speech is None else []
        truth.utterances += map(placed, speech or ())
        whole = (speech[0][0], speech[-1][1]) if speech else (0, TO_THE_END)
        truth.passages += [Passage(placed(said.span or whole), said) for said in recording.said]
        if not recording.said:
            truth.untranscribed.append((start, end))
        for overlap in _overlaps(recording):
            truth.overlaps.append(
                replace(overlap, span=placed(overlap.span), survivor=placed(overlap.survivor))
            )

    def mix(self, tail_ms: float) -> Audio:
        """In the order of the world: the talkers, their room, its noise, and the microphone's gain."""
        conditions, script, truth = self._conditions, self._script, self.truth
        audio = np.concatenate([*self._parts, np.zeros(self._samples(tail_ms), np.float32)])
        truth.duration_ms += tail_ms
        if script.voices:
            self._add_voices(audio)
        if script.room:
            audio = acoustics.in_room(audio, self._sound(script.room))
        if script.noise:
            snr_db = DEFAULT_SNR_DB if conditions.snr_db is None else conditions.snr_db
            noise = acoustics.at_level(self._sound(script.noise), self._speech_rms(audio), snr_db)
            offset = conditions.random(script.name, "noise offset").integers(len(noise))
            audio += np.resize(np.roll(noise, offset), len(audio))
            truth.tested = [(0, truth.duration_ms)]
        audio /= max(np.abs(audio).max(), 1)
        return np.clip(audio * np.float32(10 ** (conditions.gain_db / 20)), -1, 1)

    def _add_voices(self, audio: Audio) -> None:
        """The agent plays until just after the caller starts. A second talker covers the caller's middle."""
        conditions, truth = self._conditions, self.truth
        voice, text = self._other_voice()
        quiet_from = 0.0
        for start, end in truth.utterances:
            rms, layers = float(self._cut(audio, (start, end)).std()), []
            if conditions.interruption_db is not None:
                span = (max(start - AGENT_LEAD_MS, quiet_from), min(start + AGENT_STOPS_MS, end))
                layers.append((Overlap("interruption", span, (start, end), text), conditions.interruption_db))
            if conditions.double_talk_db is not None:
                span = (start + (end - start) / 3, end - (end - start) / 3)
                layers.append((Overlap("double_talk", span, (start, end)), conditions.double_talk_db))
            for overlap, below_db in layers:
                stretch = self._cut(audio, overlap.span)
                stretch += np.resize(acoustics.at_level(voice, rms, below_db), len(stretch))
                truth.overlaps.append(overlap)
            quiet_from = end

    def _other_voice(self) -> tuple[Audio, str]:
        for recording in self._script.voices:
            try:
                audio = self._sound(recording.audio)
            except AuricleError:
                continue  # Its own session reports it.
            first, last = acoustics.speech_span(audio, self.rate_hz)
            return audio[first:last], " ".join(said.text for said in recording.said)[:1_000]
        raise AuricleError("not_audio", "No recording for the second voice could be read.")

    def _speech_rms(self, audio: Audio) -> float:
        spans = self.truth.utterances + self.truth.unlabelled
        if not spans:
            return USUAL_SPEECH_RMS
        return float(np.concatenate([self._cut(audio, span) for span in spans]).std())

    def _sound(self, path: Path) -> Audio:
        return acoustics.resampled(*acoustics.read_audio(path, NOISE_FIRST_S), self.rate_hz)

    def _cut(self, audio: Audio, span: Span) -> Audio:
        return audio[self._samples(span[0]) : self._samples(span[1]) + 1]

    def _samples(self, ms: float) -> int:
        return round(ms * self.rate_hz / 1000)


def _overlaps(recording: Recording) -> Iterator[Overlap]:
    """In seconds. Whoever starts second interrupts if they outlast the first, and else only talks along."""
    for (*first, one), (*second, other) in combinations(recording.turns, 2):
        shared = (second[0], min(first[1], second[1]))
        if one != other and 1000 * (shared[1] - shared[0]) >= MIN_OVERLAP_MS:
            kind, (start, end) = ("interruption", second) if second[1] > first[1] else ("double_talk", first)
            yield Overlap(kind, shared, (start, end))
