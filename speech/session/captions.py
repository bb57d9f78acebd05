"""One utterance's captions: when the next partial is due, and what it shows."""

from dataclasses import dataclass, field

from ..profiles import TranscriptionProfile
from ..scheduling.load import SLOWED
from ..text.stability import StablePrefix

RETRY_MS = 200
MAX_FIRST_SLOWDOWN = 2  # The first caption is the cheapest, and the one that is most waited for.
MAX_UNSETTLED_MS = 1_100  # Some clients show only stable text, and one wavering word must not hold it up.


@dataclass(eq=False)
class Captions:
    """`slowdown` is how many times further apart the transcriber wants partials."""

    speech_start_ms: int
    end_ms: int = 0
    """Where the audio of the latest partial, shown or on its way, ends."""
    draft: str = ""
    """The latest text."""
    _stable: StablePrefix = field(default_factory=StablePrefix)
    _shown: tuple[str, str] = ("", "")
    _settled_ms: int = 0  # Where the audio ended when the stable text last grew.

    def due_ms(self, profile: TranscriptionProfile, slowdown: float) -> float:
        first_slowdown = min(slowdown, MAX_FIRST_SLOWDOWN)
        if not self.end_ms:
            return self.speech_start_ms + profile.first_partial_ms * first_slowdown
        # One that brought nothing is soon tried again, but only for a while: the turn may be noise.
        was_in_vain = self._settled_ms < self.end_ms if slowdown > SLOWED else not self.draft
        if was_in_vain and self._unsettled_ms < 2 * profile.partial_interval_ms * first_slowdown:
            return self.end_ms + RETRY_MS * first_slowdown
        return self.end_ms + profile.partial_interval_ms * slowdown

    def take_partial(self, text: str, slowdown: float) -> tuple[str, str] | None:
        """The caption and its stable start, unless they are shown already."""
        before, self.draft = self._shown, text
        self._shown = self._stable.update(
            text, hasty=slowdown > SLOWED or self._unsettled_ms >= MAX_UNSETTLED_MS
        )
        if self._shown[1] != before[1]:
            self._settled_ms = self.end_ms
        return self._shown if self._shown != before else None

    def count_early(self, end_ms: int) -> None:
        """An early transcript serves as a partial, so the next one is due a whole interval later."""
        self.end_ms = self._settled_ms = end_ms

    def withdraw_early(self, text: str) -> None:
        self.draft = text
        self._shown = ("", self._stable.update(text, hasty=True)[1])

    @property
    def _unsettled_ms(self) -> int:
        """How much speech the partials have heard since the stable text last grew."""
        return self.end_ms - max(self._settled_ms, self.speech_start_ms)
