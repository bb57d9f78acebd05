"""How well the turns fit the utterances, and how long the caller waited."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from .metrics import Sheet
from .recording import Span, union
from .scene import Truth
from .turns import Turn, holds, shared_ms

CLIPPED_MS = 50
SHORTEST_STRETCH_MS = 1_000


def score_boundaries(sheet: Sheet, truth: Truth, turns: Sequence[Turn], agent_ms: float) -> None:
    finals = [turn for turn in turns if turn.has_final]
    heard = [[turn for turn in finals if holds(turn, utterance)] for utterance in truth.utterances]
    merged = [bool(one and other) and one[-1] is other[0] for one, other in pairwise(heard)]
    for (one, other), is_merged in zip(pairwise(truth.utterances), merged, strict=True):
        sheet.check("merged_utterance_rate", is_merged, (one[1], other[0]))
    edges = pairwise([False, *merged, False])
    for utterance, own, (follows, goes_on) in zip(truth.utterances, heard, edges, strict=False):
        sheet.check("missed_utterance_rate", not own, utterance)
        if not own:
            continue
        _score_fit(sheet, utterance, own, agent_ms)
        if not follows:  # Inside a merged turn there is no start or end to time.
            _time_start(sheet, utterance[0], own[0])
        if not goes_on:
            _time_end(sheet, utterance[1], own[-1], agent_ms)
    for turn in turns:
        sheet.check("empty_final_rate", turn.outcome == "empty", turn.span)
    _score_quiet(sheet, truth, turns)


def _score_fit(sheet: Sheet, utterance: Span, own: Sequence[Turn], agent_ms: float) -> None:
    (start, end), first, last = utterance, own[0].span, own[-1].span
    front, tail = first[0] - start, end - last[1]
    sheet.time("front_end_clipping_ms", front)
    sheet.time("tail_clipping_ms", tail)
    lost = (start, first[0]) if front > tail else (last[1], end)
    sheet.check("clipped_utterance_rate", max(front, tail) > CLIPPED_MS, lost)
    sheet.check("split_utterance_rate", len(own) > 1, (first[1], own[1].span[0]) if own[1:] else utterance)
    replies = [turn.answerable_at + agent_ms for turn in own if turn.answerable_at is not None]
    sheet.check("cut_off_rate", min(replies, default=end) < end, (min(replies, default=end), end))


def _time_start(sheet: Sheet, start: float, turn: Turn) -> None:
    sheet.time("speech_start_detection_ms", turn.opened_at - start)
    if turn.captions:
        sheet.time("first_partial_ms", turn.captions[0][0] - start)


def _time_end(sheet: Sheet, end: float, turn: Turn, agent_ms: float) -> None:
    assert turn.closed_at is not None and turn.final_at is not None
    sheet.time("end_of_utterance_wait_ms", turn.closed_at - end)
    sheet.time("final_ms", turn.final_at - end)
    if turn.answerable_at is not None:
        sheet.time("speech_end_to_reply_ms", turn.answerable_at + agent_ms - end)


def _score_quiet(sheet: Sheet, truth: Truth, turns: Sequence[Turn]) -> None:
    """Added silence and short pauses are no test, so they count only when they fail."""
    occupied = union(truth.utterances + truth.unlabelled)
    stray = [turn for turn in turns if not any(holds(turn, speech) for speech in occupied)]
    for stretch in _between(occupied, truth.duration_ms):
        opened = [turn for turn in stray if stretch[0] <= sum(turn.span) / 2 < stretch[1]]
        heard_ms = sum(max(shared_ms(stretch, span), 0) for span in truth.tested)
        is_test = heard_ms >= SHORTEST_STRETCH_MS or not occupied
        finals = [turn for turn in opened if turn.has_final and turn.outcome != "rejected"]
        for metric, false in (("false_turn_rate", finals), ("false_start_rate", opened)):
            if is_test or false:
                sheet.check(metric, bool(false), false[0].span if false else stretch)


def _between(spans: Sequence[Span], duration_ms: float) -> Iterator[Span]:
    for (_, start), (end, _) in pairwise([(0, 0), *spans, (duration_ms, duration_ms)]):
        yield start, end
