"""Whether a final is all that the caller said: not cut off, and not the sequel to something lost."""

from collections import deque
from collections.abc import Iterator

from ..events import AudioGap, EndReason, Final, Reason
from ..models import Model

REMEMBERED_GAPS = 16
_CUT_BY: dict[EndReason | None, str] = {
    "close": "The session ended before the caller had finished.",
    "max_length": "The turn reached its length limit.",
}


class Aftermath(Model):
    """What a track's earlier turns mean for the next. It is in the checkpoint."""

    after_loss: bool = False
    """An utterance was lost, and no turn has followed. A cough, an echo or a backchannel is no turn."""
    cut_at_ms: int | None = None
    """Where the last turn ended, if it was cut off."""


class Continuity:
    def __init__(self) -> None:
        self.aftermath = Aftermath()
        self._gaps: deque[AudioGap] = deque(maxlen=REMEMBERED_GAPS)

    def on_gap(self, gap: AudioGap) -> None:
        self._gaps.append(gap)

    def on_loss(self) -> None:
        self.aftermath = Aftermath(after_loss=True)

    def on_turn(self, final: Final) -> None:
        self.aftermath = Aftermath(cut_at_ms=final.end_ms if final.cut_off else None)

    def doubts(self, final: Final) -> Iterator[Reason]:
        if self.aftermath.after_loss:
            yield Reason(check="order", message="The utterance before it was lost.")
        if final.cut_off:
            message = _CUT_BY.get(final.end_reason, "The audio stopped in mid-speech.")
            yield Reason(check="cut", message=message)
        elif self._continues_a_cut(final):
            yield Reason(check="cut", message="It is the rest of a turn that was cut off.")

    def _continues_a_cut(self, final: Final) -> bool:
        """No audio lies between the two turns, though a mute may."""
        if (resumed_ms := self.aftermath.cut_at_ms) is None:
            return False
        for gap in self._gaps:
            if gap.start_ms <= resumed_ms + 1:  # Both are rounded.
                resumed_ms = max(resumed_ms, gap.start_ms + gap.duration_ms)
        return final.start_ms <= resumed_ms
