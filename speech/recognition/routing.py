"""Two engines as one: the first for English, and the second for other languages and for doubtful turns.

Which goes first follows from the language that the caller spoke last, so most turns are heard by only one.
"""

from dataclasses import replace
from itertools import groupby
from statistics import geometric_mean
from typing import NamedTuple

from ..engines import Capabilities, Request, Transcript
from ..engines.streams import Stream, StreamEngine
from ..entities import warm_up
from ..entities.numerals import only_digits
from ..errors import AuricleError
from ..text.agreement import shared_words
from ..text.language import identify
from ..text.words import split_words
from .coverage import GROUP_DIGITS, widest_gap
from .guards import with_voice
from .second_opinion import SecondOpinion


class Trust(NamedTuple):
    sure: float
    """The first model's confidence from which its text stands alone."""
    handicap: float
    """If both hear English, the first model's text is kept only where it is surer by this much."""


SHORT_WORDS = 3
SHORT_TURN, LONG_TURN = Trust(0.9, 0), Trust(0.85, 0.1)
"""With no context to go by, Parakeet is often sure and wrong about a word or two."""
UNHEARD_MS = 800
"""This much speech without a word is a doubt too: Parakeet passes over a language that it lacks."""
SURE_CAPTION = 0.7
TELLING_MS, ENOUGH_MS = 1_200, 5_000
"""The least audio that tells the language, and the most that is heard for that."""
SURE_WORD, SENTENCE_WORDS = 0.8, 4
"""So many such words in a row were said in English, whatever language the second model chose."""
MIXED_WORDS = 8
_NOTHING = Transcript("")


class Routed:
    def __init__(self, english: StreamEngine, general: StreamEngine) -> None:
        first, second = english.capabilities, general.capabilities
        if "en" not in (first.languages or {"en"}):
            raise AuricleError("invalid_model", f"{first.model} is named first, but does not know English.")
        warm_up()
        identify("the first caller should not wait", ("en", "fr"), "en")
        self.english, self.general = english, general
        self.workers = min(english.workers, general.workers)
        self.capabilities = replace(
            second,
            max_audio_ms=min(first.max_audio_ms, second.max_audio_ms),
            model=f"{first.model}+{second.model}",
            model_sha256=f"{first.model_sha256}+{second.model_sha256}",
        )

    def open(self) -> Stream:
        return _RoutedStream(self.english.open(), self.general.open(), self.english.capabilities)


class _RoutedStream(Stream):
    def __init__(self, english: Stream, general: Stream, first: Capabilities) -> None:
        self._english, self._general = english, general
        self._second_opinion = SecondOpinion(general)
        self._first_languages = first.languages or frozenset()
        self._samples_per_ms = first.sample_rate_hz // 1000
        self._language: str | None = None  # As the second model has heard it in this utterance.

    async def read(self, request: Request) -> Transcript:
        if request.known_text is not None or "en" not in (request.languages or ("en",)):
            return await self._general.read(request)
        request = with_voice(request)
        # The first model may write fluent English for another language that it knows, so that is asked once.
        if not self._expected(request) and len(self._confusable(request)) > 1:
            await self._detect_language(request)
        if self._expected(request) in (None, "en"):
            first = await self._read_english(request)
            heard = await (self._caption if request.partial else self._final)(request, first)
        else:
            heard = await self._read_general(request)
            if heard.language == "en" and not request.partial:
                first = await self._read_english(request)
                is_sure = self._is_sure(request, first)
                heard = _against(first, heard) if is_sure else _better(request, first, heard)
        if request.is_gated and heard.language == "en":  # Told to write English, Whisper may write French.
            heard = replace(heard, language=identify(heard.text, self._first_languages, "en"))
        return heard if request.word_timestamps else replace(heard, words=None)

    def close(self) -> None:
        self._english.close()
        self._general.close()

    async def _final(self, request: Request, first: Transcript) -> Transcript:
        if _digits_lacking(request, first) >= GROUP_DIGITS:  # More will come, or else the gate holds it.
            return first
        if self._is_sure(request, first):
            second = await self._second_opinion.on(request, first) if request.is_gated else None
            return replace(first, second_opinion=second)
        second = await self._read_general(replace(request, draft=first.text))
        if second.text and second.language == "en" and not first.text:  # Its guard is the rougher one.
            first = await self._read_english(replace(request, voice_probability=1))
        return await self._untranslated(request, first, second) or _better(request, first, second)

    async def _untranslated(
        self, request: Request, first: Transcript, second: Transcript
    ) -> Transcript | None:
        """Whisper may take Mandarin with English words for English, and translate it.

        Only those words then sound to the first model as Whisper wrote them.
        """
        if second.language != "en" or "zh" not in (request.languages or ("zh",)):
            return None
        if len(second.text.split()) < MIXED_WORDS or _shared(first, second) > len(second.text.split()) / 3:
            return None
        mixed = await self._general.read(replace(request, languages=("zh",), draft="", is_gated=False))
        is_surer = (mixed.confidence or 0) > (second.confidence or 0) - LONG_TURN.handicap
        return mixed if is_surer and _shared(first, mixed) > 1 and not mixed.text.isascii() else None

    async def _caption(self, request: Request, first: Transcript) -> Transcript:
        """A doubtful one may be another language, and is held back until the second model can tell."""
        if (first.confidence or 0) >= SURE_CAPTION or request.languages == ("en",) or self._language:
            return first
        if len(request.audio) < TELLING_MS * self._samples_per_ms:
            return _NOTHING
        second = await self._read_general(request)
        return first if second.language == "en" and first.text else second

    async def _read_english(self, request: Request) -> Transcript:
        only = replace(
            request,
            languages=("en",),
            previous_language=None,
            word_timestamps=not request.partial,
            is_gated=False,
        )
        return await self._english.read(only)

    async def _read_general(self, request: Request) -> Transcript:
        heard = await self._general.read(request)
        self._language = heard.language or self._language
        return heard

    async def _detect_language(self, request: Request) -> None:
        start = request.audio[: ENOUGH_MS * self._samples_per_ms]
        if len(start) >= TELLING_MS * self._samples_per_ms:
            await self._read_general(replace(request, audio=start, partial=True, word_timestamps=False))

    def _is_sure(self, request: Request, first: Transcript) -> bool:
        languages = self._first_languages if request.is_gated else self._confusable(request)
        return (
            (first.confidence or 0) >= _trust(first).sure
            and not (request.expect and request.expect.kind == "digits" and _fit(request, first) < 2)
            and widest_gap(request, first).speech_ms < UNHEARD_MS
            and identify(first.text, languages, "en") == "en"
        )

    def _expected(self, request: Request) -> str | None:
        previous = request.previous_language
        return self._language or (previous if previous in (request.languages or (previous,)) else None)

    def _confusable(self, request: Request) -> frozenset[str]:
        """The allowed languages that the first model would write fluently, English among them."""
        return self._first_languages.intersection(request.languages or self._first_languages)


def _trust(first: Transcript) -> Trust:
    return SHORT_TURN if len(first.text.split()) <= SHORT_WORDS else LONG_TURN


def _better(request: Request, first: Transcript, second: Transcript) -> Transcript:
    confidence = first.confidence or 0
    if not second.text:
        return first
    if second.language != "en":
        return _lost_sentence(first, second) or second
    if (fit := _fit(request, first)) != (other_fit := _fit(request, second)):
        return _against(first, second) if fit > other_fit else _against(second, first)
    is_whole = widest_gap(request, first).speech_ms < UNHEARD_MS
    is_surer = confidence > (second.confidence or 0) + _trust(first).handicap
    return _against(first, second) if is_whole and is_surer else _against(second, first)


def _digits_lacking(request: Request, heard: Transcript) -> int:
    """Of the expected length, in a text that is all digits."""
    length, digits = request.expect and request.expect.length, only_digits(heard.text)
    return length - len(digits) if length and digits else 0


def _fit(request: Request, heard: Transcript) -> int:
    """Where digits are expected: 1 for a text that is all digits, and 2 if their number is right too."""
    if not (request.expect and request.expect.kind == "digits" and only_digits(heard.text)):
        return 0
    return 1 if _digits_lacking(request, heard) else 2


def _shared(one: Transcript, other: Transcript) -> int:
    return len(shared_words(split_words(one.text), split_words(other.text)))


def _against(chosen: Transcript, other: Transcript) -> Transcript:
    return replace(chosen, second_opinion=other.text or None)


def _lost_sentence(first: Transcript, second: Transcript) -> Transcript | None:
    """English of which the second model kept no word. The rest of the turn is then heard by itself."""
    runs = groupby(first.words or (), lambda word: (word.confidence or 0) >= SURE_WORD)
    run = max((tuple(words) for is_sure, words in runs if is_sure), key=len, default=())
    texts = [word.text for word in run]
    if len(run) < SENTENCE_WORDS or _shared(first, second):
        return None
    confidence = geometric_mean(word.confidence or 0 for word in run)
    return replace(first, text=" ".join(texts), words=run, confidence=confidence)
