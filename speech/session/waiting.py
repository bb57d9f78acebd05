"""How long a track's pauses must last to end its turn, given what has been heard of that turn."""

from typing import NamedTuple

from ..turns.completeness import silence_wait_ms
from ..turns.dictation import Dictation
from .context import Context
from .reconciler import Reconciler


class Wait(NamedTuple):
    pause_ms: int | None = None
    """Of the present pause. None leaves it to the profile and to `dictation_ms`."""
    dictation_ms: int = 0
    """The least for any other pause, and for audio that stops coming, while more is being dictated."""


def wait_in(reconciler: Reconciler, context: Context) -> Wait:
    vad, segment = context.profiles.vad, reconciler.open_segment
    expect, early = (segment.expect, segment.transcript) if segment else (reconciler.expectation, None)
    usual_ms = None
    if vad.eagerness and segment and (early or segment.final_job):
        usual_ms = silence_wait_ms(vad.eagerness, early, expect, segment.turn.longest_pause_ms)
    dictation = Dictation(vad.eagerness, expect)
    if early is None:
        blind_ms = dictation.blind_wait_ms(segment.captions.draft if segment else "")
        return Wait(usual_ms and max(usual_ms, blind_ms), blind_ms)
    usual_ms = usual_ms or vad.silence_ms
    wait_ms = dictation.wait_ms(early, usual_ms)
    return Wait(wait_ms, wait_ms if wait_ms > vad.silence_ms and dictation.blind_wait_ms(early.text) else 0)
