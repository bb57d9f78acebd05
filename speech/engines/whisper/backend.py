"""The little that Whisper needs from an inference library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ..interface import Audio
from ..model import Alignment, Decoding
from .vocabulary import Vocabulary

CONTEXT_TOKENS = 448
"""The most that the decoder holds, prompt included."""

Detail = Literal["rough", "usual", "fine", "exact"]
"""How much of an encoding a backend may give up for speed."""

Favour = Callable[[tuple[int, ...]], float]
"""What a search adds to a text's log probability when it compares texts."""


@dataclass(frozen=True)
class Wanted:
    """How to decode. A backend need heed only the first two."""

    limit: int
    beam_size: int
    draft: tuple[int, ...] = ()
    favour: Favour | None = None
    cut_off: bool = False
    """The audio may stop in mid-word, so the text may stop before that word."""


@dataclass(frozen=True)
class Opening:
    """What the model makes of the audio before it has read any text, which could sway it."""

    no_speech_probability: float
    word_log_probability: float
    """Of the likeliest first word, in competition with descriptions such as "[Music]"."""


class Encoding(Protocol):
    """One utterance after the encoder."""

    @property
    def detail(self) -> Detail:
        """What it has, which may be more than was asked for."""
        ...

    async def anticipate(self, prompt: list[int], draft: Sequence[int]) -> None:
        """Says what will probably be decoded, so that a backend may answer several calls from one pass."""
        ...

    async def language_probabilities(self) -> dict[str, float]: ...

    async def opening(self, task: list[int]) -> Opening: ...

    async def decode(self, prompt: list[int], wanted: Wanted) -> Decoding:
        """The tokens that follow `prompt`."""
        ...

    async def align(self, task: list[int], tokens: Sequence[int]) -> Alignment:
        """Times any `tokens`. A backend may be quicker for the start or the whole of the latest decoding."""
        ...

    async def predict(
        self, prompt: list[int], texts: Sequence[Sequence[int]], asked: list[int]
    ) -> list[np.ndarray]:
        """For each text, the log probabilities of the `asked` tokens: a row after each of its prefixes."""
        ...


class Backend(Protocol):
    vocabulary: Vocabulary
    workers: int
    """How many passes it can run at once."""

    async def encode(self, audio: Audio, detail: Detail = "usual") -> Encoding: ...
