"""Speech that the VAD heard and no word covers, and hearing it again.

Parakeet passes over a language that it lacks. Whisper keeps to one, and may take a pause for the end.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..engines import Request, Transcript, Word
from ..engines.interface import shifted, word_confidence
from ..engines.model import RATE_HZ
from ..engines.streams import Stream, StreamEngine
from ..entities.numerals import only_digits
from ..text.spelling import letters, spelling_of
from ..text.words import join_texts
from .guards import with_voice
from .margins import is_tight, with_margins, without_margins
from .words import floored

SLACK_MS = 150
"""By which word times and the VAD's may differ."""
WORD_MS, LETTER_MS, SYLLABLE_MS = 350, 90, 550
"""A word lasts at most the first, and one of the others for each letter, digit or Chinese character."""
GROUP_DIGITS = 3
WORTH_HEARING_MS = 600
MOST_HEARINGS = 3
BELIEVED = 0.3
"""The least mean confidence of words that are added. Laughter and coughs get words too."""


class Gap(NamedTuple):
    speech_ms: int
    start_ms: int
    end_ms: int
    words_before: int


def widest_gap(request: Request, heard: Transcript) -> Gap:
    """The most speech between two words, or before the first or after the last."""
    words, speech = heard.words or (), request.speech
    spans = [_extent(word, is_last=at == len(words)) for at, word in enumerate(words, 1)]
    end_ms = speech[-1][1] + SLACK_MS if speech else 0
    gaps = []
    for index, ((_, since), (until, _)) in enumerate(pairwise([(0, -SLACK_MS), *spans, (end_ms, 0)])):
        parts = [(max(start, since + SLACK_MS), min(end, until - SLACK_MS)) for start, end in speech]
        gaps.append(Gap(sum(max(end - start, 0) for start, end in parts), max(since, 0), until, index))
    return max(gaps)


def _extent(word: Word, *, is_last: bool) -> tuple[int, int]:
    """Whisper stretches a word over speech that it left out: the next word, or else the last.

    It times figures by their first syllables, and "$89" goes on with "dollars".
    """
    longest_ms = WORD_MS + sum(
        LETTER_MS if each.isalpha() and each < "\u3000" else SYLLABLE_MS for each in letters(word.text)
    )
    if word.text.isdigit() and len(word.text) > GROUP_DIGITS:  # A dictated number, with its pauses.
        return word.start_ms, max(word.end_ms, word.start_ms + longest_ms)
    if any(map(str.isdigit, word.text)):
        return word.start_ms, word.start_ms + longest_ms + SYLLABLE_MS
    if is_last:
        return word.start_ms, min(word.end_ms, word.start_ms + longest_ms)
    return max(word.start_ms, word.end_ms - longest_ms), word.end_ms


class Covered:
    """An engine whose finals have words for all their speech, or say how much is left."""

    def __init__(self, engine: StreamEngine) -> None:
        self.engine, self.capabilities, self.workers = engine, engine.capabilities, engine.workers

    def open(self) -> Stream:
        return _CoveredStream(self.engine.open)


class _CoveredStream(Stream):
    def __init__(self, open_stream: Callable[[], Stream]) -> None:
        self._open, self._stream = open_stream, open_stream()

    async def read(self, request: Request) -> Transcript:
        if request.partial or request.known_text is not None:
            return await self._stream.read(request)
        if is_tight(request):
            return without_margins(await self._cover(with_margins(request)), request)
        return await self._cover(request)

    async def _cover(self, request: Request) -> Transcript:
        timed = replace(with_voice(request), word_timestamps=True)
        heard = await self._stream.read(timed)
        for _ in range(MOST_HEARINGS if heard.text else 0):
            if (gap := widest_gap(timed, heard)).speech_ms < WORTH_HEARING_MS:
                break
            if not (mended := await self._fill(timed, heard, gap)):
                break
            heard = mended
        unheard_ms = widest_gap(timed, heard).speech_ms if heard.text else 0
        return replace(heard, words=heard.words if request.word_timestamps else None, unheard_ms=unheard_ms)

    def close(self) -> None:
        self._stream.close()

    async def _fill(self, request: Request, heard: Transcript, gap: Gap) -> Transcript | None:
        """With no lean to the language of the rest."""
        part = replace(
            request.part(RATE_HZ // 1000, gap.start_ms, gap.end_ms),
            previous_language=None,
            draft="",
            expect=request.expect if only_digits(heard.text) else None,  # Only digits go on after a pause.
        )
        stream = self._open()
        try:
            found = await stream.read(part)
        finally:
            stream.close()
        if (word_confidence(found.words) or 0) < BELIEVED:
            return None
        if spelling_of(found.text) in spelling_of(heard.text):  # They were only timed wrongly, or said twice.
            return None
        return _inserted(heard, found, gap)


def _inserted(heard: Transcript, found: Transcript, gap: Gap) -> Transcript:
    """It is right if both parts are. Its language and model are those of the longer."""
    words, new, at = heard.words or (), shifted(found.words or (), gap.start_ms), 0
    for word in words[: gap.words_before]:
        at = word.end_in(heard.text, at)
    before = [replace(word, end_ms=min(word.end_ms, gap.start_ms)) for word in words[: gap.words_before]]
    after = [replace(word, start_ms=max(word.start_ms, gap.end_ms)) for word in words[gap.words_before :]]
    text = join_texts([heard.text[:at], found.text, heard.text[at:].strip()])
    words = (*before, *new, *after)
    return replace(
        max(heard, found, key=lambda each: len(each.words or ())),
        text=text,
        words=words,
        confidence=floored((heard.confidence or 0) * (found.confidence or 0), words),
        completeness=(heard if after else found).completeness,
        second_opinion=_with_second(heard, found, at) if _is_disputed(heard) or _is_disputed(found) else None,
    )


def _is_disputed(part: Transcript) -> bool:
    return part.second_opinion is not None and spelling_of(part.second_opinion) != spelling_of(part.text)


def _with_second(heard: Transcript, found: Transcript, at: int) -> str:
    """The other model's reading of the whole, which may have had the part that was found."""
    added, rest = found.second_opinion or found.text, heard.second_opinion or heard.text
    if spelling_of(added) in spelling_of(rest):
        return rest
    at = at if rest == heard.text else len(rest) * (at > len(heard.text) / 2)
    return join_texts([rest[:at], added, rest[at:].strip()])
