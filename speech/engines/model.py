"""What a model family provides. `speech.recognition` builds transcripts from it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .interface import Capabilities, Request

RATE_HZ = 16_000
POSITION_MS = 20
POSITION_SAMPLES = POSITION_MS * RATE_HZ // 1000

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Decoding:
    tokens: Tokens
    """Text tokens only."""
    log_probability: float
    """The mean over the tokens."""
    finished: bool
    """False if it was stopped, by the limit or in a loop."""
    candidates: Sequence[Sequence[tuple[int, float]]] = ()
    """The likeliest tokens at each step, with their log probabilities, if the model has them at hand."""


@dataclass(frozen=True)
class Alignment:
    boundaries: Sequence[int]
    """The position at which each token starts, then that at which the last one ends."""
    probabilities: Sequence[float]
    ends: Sequence[int] | None = None
    """Where each token ends, if the model can tell that from where the next one starts."""


class Vocabulary(Protocol):
    def tokens_of(self, text: str, language: str) -> Tokens:
        """As the model would write `text` at the start of an utterance."""
        ...

    def decode(self, tokens: Sequence[int]) -> str: ...


class Encoded(Protocol):
    """One request after the encoder. `hints` are answers to favour, of which any may be said."""

    @property
    def languages(self) -> Sequence[str]:
        """Those that the audio may be in, the likeliest first. `decode` may change their order."""
        ...

    async def speech_evidence(self, voice: float) -> float:
        """The log odds that it is speech and not noise, given the VAD's probability."""
        ...

    async def decode(self) -> Decoding:
        """With the request's hotwords and prompt."""
        ...

    async def decode_again(self, stuck: Decoding) -> Decoding:
        """With more care, if the model has more to give."""
        ...

    async def decode_hinted(self, hints: Sequence[str], language: str) -> tuple[Decoding, Sequence[float]]:
        """Also gives each token's probability."""
        ...

    async def score(self, texts: Sequence[str], hints: Sequence[str], language: str) -> dict[str, float]:
        """The probability that each text is all that was said. Those that are hopeless may be left out."""
        ...

    async def align(self, tokens: Tokens, language: str) -> Alignment:
        """Times any tokens, and those of the latest decoding at no cost."""
        ...

    async def completeness(self, decoding: Decoding) -> float | None:
        """The probability that the speaker has finished."""
        ...


Encoder = Callable[[Request], Awaitable[Encoded]]
"""For the requests about one utterance. It may keep what spares it work on the next."""


class Model(Protocol):
    capabilities: Capabilities
    workers: int

    @property
    def vocabulary(self) -> Vocabulary: ...

    def open(self) -> Encoder: ...
