"""Which words of a reply lie where in its audio."""

from dataclasses import dataclass, field

from ...speech.clips.speech import Speech
from ...speech.engines import Word
from ...speech.engines.interface import shifted
from ...speech.text.words import join_texts


@dataclass
class _Line:
    text: str
    start_ms: float
    end_ms: float
    words: list[Word] = field(default_factory=list)


class Script:
    def __init__(self) -> None:
        self._lines: list[_Line] = []

    def add(self, piece: Speech, start_ms: float, end_ms: float) -> None:
        if piece.text or not self._lines:
            self._lines.append(_Line(piece.text, start_ms, end_ms))
        self._lines[-1].end_ms = end_ms
        self._lines[-1].words += shifted(piece.words or (), start_ms)

    def heard_by(self, ms: float) -> str:
        """Without word times, a line that was cut counts as unheard."""
        return join_texts(line.text if line.end_ms <= ms else _heard_part(line, ms) for line in self._lines)

    def between(self, start_ms: float, end_ms: float) -> str:
        """Every word that may sound in that time."""
        spans = (span for line in self._lines for span in line.words or [line])
        return " ".join(span.text for span in spans if span.start_ms < end_ms and span.end_ms > start_ms)


def _heard_part(line: _Line, ms: float) -> str:
    end = 0
    for word in line.words:
        if word.end_ms <= ms:
            end = word.end_in(line.text, end)
    return line.text[:end]
