"""What a voice is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

from ..engines import Word
from ..events import Decision

SAMPLE_BYTES = 2


@dataclass(frozen=True)
class Speech:
    """One piece of a reply: mono s16le at the rate asked for. One without text continues the last."""

    text: str
    pcm: bytes = field(repr=False)
    words: tuple[Word, ...] | None = None
    """Timed from the start of this piece. None where the times are not known."""


@dataclass(frozen=True)
class Conversation:
    messages: list[dict[str, Any]]
    """As in OpenAI's chat API."""
    voice: str | None = None
    decision: Decision | None = None
    """The gate's record of the last message, when a live call asks."""

    @property
    def verbatim(self) -> bool:
        """The last message is the assistant's own, so it is to be spoken and not answered."""
        return bool(self.messages) and self.messages[-1].get("role") == "assistant"

    @property
    def text(self) -> str:
        """The text to speak if `verbatim`, and otherwise the user's last words."""
        role = "assistant" if self.verbatim else "user"
        content = next((m.get("content") for m in reversed(self.messages) if m.get("role") == role), None)
        parts = content if isinstance(content, list) else [content]
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        return " ".join(text for text in texts if isinstance(text, str))


def duration_ms(size: int, rate_hz: int) -> float:
    """How long `size` bytes play."""
    return 1000 * size / SAMPLE_BYTES / rate_hz
