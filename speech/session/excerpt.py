"""Under load a partial hears only the end of its utterance, so its cost does not grow with the length."""

from dataclasses import dataclass

from ..engines import Transcript
from ..files.transcript import join_texts
from ..stability import CLOSING_MARKS

REHEARD_WORDS = 2  # The last may have been cut off, and it needs one before it to be understood.
QUIET_LEAD_MS = 60


@dataclass(frozen=True)
class Excerpt:
    start_ms: int
    before: str = ""
    """What was heard up to there."""

    @classmethod
    def from_pause(cls, pause_ms: int, heard: Transcript) -> "Excerpt":
        """Whisper would take the pause for the end, and leave out what follows it."""
        return cls(pause_ms - QUIET_LEAD_MS, heard.text.rstrip(CLOSING_MARKS))

    def whole_text(self, transcript: Transcript) -> str:
        return join_texts([self.before, transcript.text])

    def after(self, transcript: Transcript) -> "Excerpt":
        """The next one, given what was heard in this one."""
        words = list(transcript.words or ())
        if len(words) <= REHEARD_WORDS:
            return self
        settled, first = words[:-REHEARD_WORDS], words[-REHEARD_WORDS]
        start_ms = self.start_ms + (settled[-1].end_ms + first.start_ms) // 2
        return Excerpt(start_ms, join_texts([self.before, *(word.text for word in settled)]))
