"""Given texts against the audio, summed over every way of placing their tokens on the frames."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..model import Tokens
from .search import Emission
from .transducer import Query, Scores, Transducer

NEGLIGIBLE = np.log(1e-4)
PREFIXES_PER_PASS = 8


@dataclass(frozen=True)
class _Prefix:
    tokens: Tokens
    state: np.ndarray
    arrivals: np.ndarray
    """For each frame, and some past the last: the log probability that the last token leads to it."""


async def whole_text_probabilities(
    transducer: Transducer, frames: np.ndarray, texts: Collection[Tokens]
) -> dict[Tokens, float]:
    """Drops a text as soon as its start is unlikely, so a long list costs little more than a short one."""
    found, unread = {}, [_empty(transducer, frames)]
    while unread:
        some, unread = unread[:PREFIXES_PER_PASS], unread[PREFIXES_PER_PASS:]
        scored = await transducer([_query(transducer, prefix, frames) for prefix in some])
        for prefix, scores in zip(some, scored, strict=True):
            reached, length = _with_blanks(prefix.arrivals, scores), len(prefix.tokens)
            if prefix.tokens in texts:
                found[prefix.tokens] = float(np.exp(reached[len(frames) :]).sum())
            following = {
                text[length] for text in texts if len(text) > length and text[:length] == prefix.tokens
            }
            longer = (_then(prefix, token, reached, scores) for token in sorted(following))
            unread += (each for each in longer if np.logaddexp.reduce(each.arrivals) > NEGLIGIBLE)
    return found


async def force(transducer: Transducer, frames: np.ndarray, tokens: Tokens) -> Sequence[Emission]:
    """Where the tokens fit best."""
    prefix, steps = _empty(transducer, frames), []
    for token in (*tokens, transducer.blank):
        (scores,) = await transducer([_query(transducer, prefix, frames)])
        reached = _with_blanks(prefix.arrivals, scores)
        steps.append((reached, scores.tokens[:, [transducer.blank, token]], scores.durations))
        prefix = _then(prefix, token, reached, scores)

    emissions, length = [], len(tokens)
    frame = len(frames) + int(steps[-1][0][len(frames) :].argmax())
    while length:  # Back from the end, by the likeliest blank or token that leads to each place.
        _, is_token, duration = max(
            (reached[frame - d] + pair[frame - d, is_token] + durations[frame - d, d], is_token, d)
            for is_token, (reached, pair, durations) in enumerate((steps[length], steps[length - 1]))
            for d in range(1 - is_token, durations.shape[1])
            if 0 <= frame - d < len(frames)
        )
        frame, length = frame - duration, length - is_token
        if is_token:
            emissions.append(Emission(frame, duration, float(steps[length][1][frame, 1])))
    return emissions[::-1]


def _empty(transducer: Transducer, frames: np.ndarray) -> _Prefix:
    return _Prefix((), transducer.first_state, np.r_[0, np.full(len(frames) - 1, -np.inf)])


def _query(transducer: Transducer, prefix: _Prefix, frames: np.ndarray) -> Query:
    return Query(prefix.tokens[-1] if prefix.tokens else transducer.blank, prefix.state, frames)


def _with_blanks(arrivals: np.ndarray, scores: Scores) -> np.ndarray:
    count, longest = len(scores.durations), scores.durations.shape[1] - 1
    reached = np.pad(arrivals, (0, count + longest - len(arrivals)), constant_values=-np.inf)
    for frame, skips in enumerate(scores.tokens[:, -1:] + scores.durations[:, 1:]):
        ahead = reached[frame + 1 : frame + 1 + longest]
        np.logaddexp(ahead, reached[frame] + skips, out=ahead)
    return reached


def _then(prefix: _Prefix, token: int, reached: np.ndarray, scores: Scores) -> _Prefix:
    count, arrivals = len(scores.durations), np.full(len(reached), -np.inf)
    for duration, column in enumerate(scores.durations.T):
        ahead = arrivals[duration : duration + count]
        np.logaddexp(ahead, reached[:count] + scores.tokens[:, token] + column, out=ahead)
    return _Prefix((*prefix.tokens, token), scores.state, arrivals)
