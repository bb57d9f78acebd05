"""Whether the events keep the protocol's promises, and how steady the captions were."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from ..events import Final, SpeechStarted
from ..session.offline import Timed
from ..text.stability import bare_units, in_common, rewritten
from .metrics import Sheet
from .turns import Turn

REPEAT_WITHIN_MS = 1_500


def score_order(sheet: Sheet, events: Sequence[Timed], reconnects_at: Sequence[float]) -> None:
    began = {event.item_id: at for at, event in events if isinstance(event, SpeechStarted)}
    finished: set[str] = set()
    latest_began = latest_end_ms = 0.0
    for at, event in events:
        if epoch := bisect_left(reconnects_at, at):
            sheet.check("stale_epoch_rate", event.epoch < epoch, (at, at))
        if not isinstance(event, Final):
            continue
        span = (event.start_ms, event.end_ms)
        sheet.check("duplicate_final_rate", event.item_id in finished, span)
        sheet.check("out_of_order_final_rate", began[event.item_id] < latest_began, span)
        words = [time for word in event.words or () for time in (word.start_ms, word.end_ms)]
        times = [latest_end_ms, event.start_ms, *words, event.end_ms]
        sheet.check("timestamp_regression_rate", times != sorted(times), span)
        finished.add(event.item_id)
        latest_began, latest_end_ms = max(latest_began, began[event.item_id]), event.end_ms


def score_captions(sheet: Sheet, turns: Sequence[Turn]) -> None:
    """Case and punctuation are left out: a caption that only gains a comma does not flicker."""
    for turn in turns:
        sheet.check("lost_turn_rate", turn.outcome == "lost", turn.span)
        for partial in turn.partials:
            sheet.count("partial_rewrite_rate", *rewritten(partial, turn.text))
        if turn.captions:
            shown = [*(_letters(text) for _, text in turn.captions), _letters(turn.text)]
            sheet.count("caption_flicker", sum(not new.startswith(old) for old, new in pairwise(shown)))


def score_repeats(sheet: Sheet, turns: Sequence[Turn]) -> None:
    """A caller who was cut off starts again at once, with more than half of the same words."""
    finals = [turn for turn in turns if turn.has_final]
    for turn, following in zip(finals, [*finals[1:], None], strict=False):
        said, again = bare_units(turn.text), 0
        if following and following.span[0] - turn.span[1] <= REPEAT_WITHIN_MS:
            again = in_common(said, bare_units(following.text)[: len(said) + 2])
        sheet.check("caller_repeat_rate", again >= 2 and again > len(said) / 2, turn.span)


def _letters(text: str) -> str:
    return "".join(bare_units(text))
