"""From what callers said and were shown, to whether the server held them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np

from .script import PAUSE_S, Utterance

FINAL_LIMIT_S = 1.2
CAPTION_LIMIT_S = 2.0
SLACK_S = 1.0  # By which a final may stop short of the speech, since Whisper's timestamps are rough.


@dataclass(frozen=True)
class Text:
    """New text, which arrived at `at_s` and is about the audio from `start_s` to `end_s`."""

    at_s: float
    start_s: float
    end_s: float
    text: str
    """It starts with a space, unless it continues a word."""
    final: bool


@dataclass
class Call:
    utterances: list[Utterance]
    """Those that are scored."""
    texts: list[Text] = field(default_factory=list)
    failure: str = ""
    """Why the caller was refused or cut off."""


@dataclass(frozen=True)
class Score:
    """Times are in seconds. What never came is infinitely late."""

    utterances: int
    missing_finals: int
    failed_callers: int
    final_median: float
    final_p90: float
    slowest_callers_median: float
    first_caption_median: float
    first_caption_p90: float
    longest_wait_p90: float
    share_captioned: float
    """Of the utterances, those with a caption at least every CAPTION_LIMIT_S."""

    @property
    def holds(self) -> bool:
        in_time = max(self.final_p90, self.slowest_callers_median) <= FINAL_LIMIT_S
        return in_time and self.longest_wait_p90 <= CAPTION_LIMIT_S and not self.failed_callers


def score(calls: Sequence[Call]) -> Score:
    by_caller = [[final_delay(each, call.texts) for each in call.utterances] for call in calls]
    finals = [delay for delays in by_caller for delay in delays]
    captions = [(each, caption_times(each, call.texts)) for call in calls for each in call.utterances]
    firsts = [min(times, default=inf) - each.start_s for each, times in captions]
    waits = [longest_wait(each, times) for each, times in captions]
    return Score(
        utterances=len(finals),
        missing_finals=finals.count(inf),
        failed_callers=sum(bool(call.failure) for call in calls),
        final_median=_percentile(finals, 50),
        final_p90=_percentile(finals, 90),
        slowest_callers_median=max(_percentile(delays, 50) for delays in by_caller if delays),
        first_caption_median=_percentile(firsts, 50),
        first_caption_p90=_percentile(firsts, 90),
        longest_wait_p90=_percentile(waits, 90),
        share_captioned=sum(wait <= CAPTION_LIMIT_S for wait in waits) / len(waits),
    )


def final_delay(utterance: Utterance, texts: Sequence[Text]) -> float:
    """Until its last final, or else until the one that ran it together with the next utterance."""
    end_s = utterance.end_s
    covering = [text for text in texts if text.final and text.start_s < end_s <= text.end_s + SLACK_S]
    own = [text.at_s for text in covering if text.end_s < end_s + PAUSE_S]
    return max(own, default=covering[0].at_s if covering else inf) - end_s


def caption_times(utterance: Utterance, texts: Sequence[Text]) -> list[float]:
    """When text about it arrived. A final is shown too, so it counts."""
    start_s, end_s = utterance.start_s, utterance.end_s
    return [text.at_s for text in texts if text.start_s < end_s and min(text.end_s, text.at_s) > start_s]


def longest_wait(utterance: Utterance, times: Sequence[float]) -> float:
    """The longest stretch of its speech in which no caption arrived."""
    during = [time for time in times if time < utterance.end_s]
    return float(np.diff([utterance.start_s, *during, utterance.end_s]).max())


def transcript(utterances: Sequence[Utterance], texts: Sequence[Text]) -> str:
    """The finals that end within these consecutive utterances, or in the pause after them."""
    start_s, end_s = utterances[0].start_s, utterances[-1].end_s + PAUSE_S
    return "".join(text.text for text in texts if text.final and start_s < text.end_s <= end_s)


def _percentile(values: Sequence[float], percent: float) -> float:
    """One of the values, since a mean with infinity would say nothing."""
    return float(np.percentile(values, percent, method="inverted_cdf"))
