"""Which of the labelled words belong to which final. Labels and turns seldom end in the same places."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import jiwer

from ..text.spelling import HAN, spelling_of
from .recording import Span
from .scene import Passage, Truth
from .text import errors, units
from .turns import Turn, holds, shared_ms

REACH_WORDS = 20  # How far a cut is sought from where the clock would put it.
_WORD = re.compile(rf"\s*(?:[{HAN}][^\w\s]*|[^\s{HAN}]+)")


@dataclass(frozen=True)
class Group:
    """Passages and the finals that hold them, both in order."""

    passages: list[Passage]
    finals: list[Turn]

    @property
    def language(self) -> str | None:
        return next((each.said.language for each in self.passages if each.said.language != "zh"), "zh")


def groups(truth: Truth, finals: Sequence[Turn]) -> list[Group]:
    """Passages that share a final are scored together. Any other final goes to the nearest recording."""
    found: list[Group] = []
    for passage in truth.passages:
        own = [turn for turn in finals if holds(turn, passage.span)]
        if found and own and any(turn is own[0] for turn in found[-1].finals):
            found[-1].passages.append(passage)
            found[-1].finals.extend(turn for turn in own if turn.span > found[-1].finals[-1].span)
        else:
            found.append(Group([passage], own))
    places = [(passage.span, group.finals) for group in found for passage in group.passages]
    places += [(span, []) for span in truth.untranscribed]
    placed = {id(turn) for group in found for turn in group.finals}
    for turn in finals:
        if id(turn) not in placed and places:
            _, own = max(places, key=lambda place, turn=turn: shared_ms(place[0], turn.span))
            own.append(turn)
    return [Group(group.passages, sorted(group.finals, key=lambda turn: turn.span)) for group in found]


def labels(truth: Truth, finals: Sequence[Turn]) -> Iterator[tuple[Turn, str, Group]]:
    """Each final whose words are known, with them. Where nobody speaks they are ""."""
    known = {
        id(turn): (said, group)
        for group in groups(truth, finals)
        for turn, said in zip(group.finals, _divided(group), strict=False)
    }
    for turn in finals:
        if id(turn) in known:
            yield turn, *known[id(turn)]
        elif not any(holds(turn, speech) for speech in truth.utterances + truth.unlabelled):
            yield turn, "", Group([], [turn])


def _divided(group: Group) -> list[str]:
    """The label, cut where the finals' words fit it best, and among equal places by the clock."""
    timed = [each for passage in group.passages for each in _timed_words(passage)]
    said, heard = [word for word, _ in timed], [_WORD.findall(f" {turn.text}") for turn in group.finals]
    if len(heard) < 2:
        return ["".join(said).strip()]
    all_heard = [word for words in heard for word in words]
    matches = [(-1, -1), *_matches(said, all_heard), (len(said), len(all_heard))]
    cuts, ends = [0], pairwise(accumulate(map(len, heard), initial=0))
    for (began, at), (one, other) in zip(ends, pairwise(group.finals), strict=False):
        # Between the nearest words that were heard as labelled, figures may stand for words.
        before = max(match for match in matches if match[1] < at)
        after = min(match for match in matches if match[1] >= at)
        first, last = max(before[0] + 1, cuts[-1]), after[0]
        pause = (one.span[1] + other.span[0]) / 2
        by_clock = min(max(sum(time < pause for _, time in timed), first), last)
        left, right = all_heard[max(before[1] + 1, began) : at], all_heard[at : after[1]]
        places = range(max(first, by_clock - REACH_WORDS), min(last, by_clock + REACH_WORDS) + 1)
        costs = {
            cut: _errors(said[first:cut], left, group) + _errors(said[cut:last], right, group)
            for cut in sorted(places, key=lambda cut, by_clock=by_clock: abs(cut - by_clock))
        }
        cuts.append(min(costs, key=costs.__getitem__))
    return ["".join(said[start:end]).strip() for start, end in pairwise([*cuts, len(said)])]


def _timed_words(passage: Passage) -> list[tuple[str, float]]:
    """As if they were spoken at an even pace."""
    words = _WORD.findall(f" {passage.said.text}")
    return [(word, _within(passage.span, (at + 0.5) / len(words))) for at, word in enumerate(words)]


def _within(span: Span, share: float) -> float:
    return span[0] + share * (span[1] - span[0])


def _matches(said: Sequence[str], heard: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The places of the words that are spelt alike in both."""
    one, other = (" ".join(spelling_of(word) or "-" for word in words) for words in (said, heard))
    for chunk in jiwer.process_words(one, other).alignments[0]:
        if chunk.type == "equal":
            places = range(chunk.ref_start_idx, chunk.ref_end_idx)
            yield from zip(places, range(chunk.hyp_start_idx, chunk.hyp_end_idx), strict=True)


def _errors(said: Sequence[str], heard: Sequence[str], group: Group) -> int:
    return errors(*(units("".join(words), group.language) for words in (said, heard)))
