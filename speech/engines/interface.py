"""What an engine is asked, what it answers and what it declares about itself."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Audio = NDArray[np.float32]
"""Mono samples between -1 and 1."""


@dataclass(frozen=True)
class EngineOptions:
    """The one argument of an engine's constructor."""

    model: str
    """A hub repository or a folder."""
    cache_dir: Path
    device: Literal["cpu", "cuda"] = "cpu"
    workers: int = 1
    """How many calls of `transcribe` may use the processor at once."""
    threads: int = 1
    """How many cores each call may use."""


@dataclass(frozen=True)
class Capabilities:
    """A session that asks for what the engine lacks is refused, or gets null where it asked for a result."""

    sample_rate_hz: int = 16_000
    max_audio_ms: int = 30_000
    languages: frozenset[str] | None = None
    """None if the engine accepts any code."""
    prompts: bool = False
    """Whether `Request.prompt` and `Request.hotwords` have an effect."""
    beam_search: bool = False
    confidence: bool = False
    word_timestamps: bool = False
    speakers: bool = False
    expectations: bool = False
    """Whether `Request.expect` has an effect."""
    alignment: bool = False
    """Whether it can time `Request.known_text`."""
    max_idle_streams: int = 256
    """How many utterances' streams may be kept open between their requests."""
    excerpts: bool = False
    """Whether a partial may have only the end of its utterance. It needs `word_timestamps`."""
    turn_model: bool = False
    """Whether `Request.judge_turn` has an effect."""
    requests_per_worker: int = 1
    """How many calls it wants in hand for each worker. Above 1, it shares out the processor itself."""
    streaming: bool = False
    """Whether a final needs its stream to be finished, so that an early transcript cannot stand for it."""
    model: str = ""
    model_sha256: str | None = None
    """Of the weights that the model came with. Bundles record it."""


@dataclass(frozen=True)
class Expectation:
    """What the agent has asked for. It favours such answers, and does not force one on other speech."""

    kind: Literal["digits", "yes_no", "words"]
    words: tuple[str, ...] = ()
    length: int | None = None
    """How many digits."""
    card: bool | None = None
    """Whether the digits are a payment card's. None leaves that to their length and the words around them."""


@dataclass(frozen=True, eq=False)
class Request:
    """One utterance from its start, at the engine's sample rate."""

    audio: Audio
    utterance_id: str = ""
    """The same for every request about one utterance."""
    partial: bool = False
    """The caller is still talking: the audio may stop mid-word, and speed matters more than accuracy."""
    hasty: bool = False
    """The transcriber is short of time, so a partial should cost as little as it can."""
    languages: tuple[str, ...] = ()
    """The allowed languages: one sets it, several limit detection, none allows any."""
    previous_language: str | None = None
    """What the caller spoke last. It takes clear evidence to leave it."""
    prompt: str = ""
    hotwords: tuple[str, ...] = ()
    beam_size: int | None = None
    """None lets the engine choose what the language needs."""
    word_timestamps: bool = False
    chinese_script: Literal["simplified", "traditional"] = "simplified"
    draft: str = ""
    """The latest text for this utterance. It may make decoding faster and must not steer it."""
    voice_probability: float | None = None
    """How sure the VAD was of this utterance: evidence for telling words from noise."""
    speech: tuple[tuple[int, int], ...] = ()
    """Where the VAD heard speech: the start and end of each stretch, in ms."""
    expect: Expectation | None = None
    known_text: str | None = None
    """If given, nothing is recognized: the transcript is this text, with the times of its words."""
    judge_turn: bool = False
    """Asks that a turn model weigh in on `Transcript.completeness`."""
    is_gated: bool = False
    """An agent may act on it, so its key facts and its language are worth checking."""
    urgent: bool = True
    """A caller waits for it. An engine that has several requests in hand serves these first."""
    is_abandoned: Callable[[], bool] = bool
    """Whether nobody wants the result any more. The engine may then give up, by raising anything."""

    def part(self, samples_per_ms: int, start_ms: int, end_ms: int | None = None) -> Request:
        """The same request about a stretch of its audio."""
        audio = self.audio[start_ms * samples_per_ms : end_ms and end_ms * samples_per_ms]
        length_ms = len(audio) // samples_per_ms
        speech = ((max(a - start_ms, 0), min(b - start_ms, length_ms)) for a, b in self.speech)
        return replace(self, audio=audio, speech=tuple((a, b) for a, b in speech if a < b))


@dataclass(frozen=True)
class Word:
    """Times count from the start of the request's audio in a transcript, and of the session in an event."""

    text: str
    """With its punctuation, without surrounding spaces."""
    start_ms: int
    end_ms: int
    confidence: float | None = None

    def end_in(self, text: str, after: int) -> int:
        """Where it ends in the text that it is part of, given where the word before it does."""
        return max(text.find(self.text, after), after) + len(self.text)


def word_confidence(words: tuple[Word, ...] | None) -> float | None:
    """The mean, which unlike a whole text's confidence does not fall with the length."""
    known = [word.confidence for word in words or () if word.confidence is not None]
    return sum(known) / len(known) if known else None


def shifted(words: tuple[Word, ...], by_ms: float) -> tuple[Word, ...]:
    by = round(by_ms)
    return tuple(replace(word, start_ms=word.start_ms + by, end_ms=word.end_ms + by) for word in words)


@dataclass(frozen=True)
class Transcript:
    """Empty text means that nobody spoke. None means that the engine cannot tell, or was not asked."""

    text: str
    language: str | None = None
    confidence: float | None = None
    words: tuple[Word, ...] | None = None
    speaker: str | None = None
    completeness: float | None = None
    """The probability that the speaker has finished."""
    model: str | None = field(default=None, compare=False)
    """Which one heard it. The transcriber fills it in, if the engine does not."""
    second_opinion: str | None = None
    """What another model heard, if one was asked."""
    unheard_ms: int = 0
    """The longest stretch of speech that no word covers."""


class Engine(Protocol):
    """A recognizer, constructed with `EngineOptions` and called from several threads."""

    capabilities: Capabilities

    def transcribe(self, request: Request) -> Transcript: ...
