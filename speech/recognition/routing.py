"""Two engines as one: the first for English, and the second for other languages and for doubtful turns.

Which goes first follows from the language that the caller spoke last, so most turns are heard by only one.
"""

from dataclasses import replace

from ..engines import Capabilities, Request, Transcript
from ..engines.streams import Stream, StreamEngine
from ..entities import warm_up
from ..errors import AuricleError
from ..text.language import identify
from .coverage import GROUP_DIGITS
from .guards import with_voice
from .readings import LONG_TURN, against, better, digits_lacking, shared, stands_alone
from .second_opinion import SecondOpinion

SURE_CAPTION = 0.7
TELLING_MS, ENOUGH_MS = 1_200, 5_000
"""The least audio that tells the language, and the most that is heard for that."""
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
                heard = against(first, heard) if is_sure else better(request, first, heard)
        if request.is_gated and heard.language == "en":  # Told to write English, Whisper may write French.
            heard = replace(heard, language=identify(heard.text, self._first_languages, "en"))
        return heard if request.word_timestamps else replace(heard, words=None)

    def close(self) -> None:
        self._english.close()
        self._general.close()

    async def _final(self, request: Request, first: Transcript) -> Transcript:
        if digits_lacking(request, first) >= GROUP_DIGITS:  # More will come, or else the gate holds it.
            return first
        if self._is_sure(request, first):
            second = await self._second_opinion.on(request, first) if request.is_gated else None
            return replace(first, second_opinion=second)
        second = await self._read_general(replace(request, draft=first.text))
        if second.text and second.language == "en" and not first.text:  # Its guard is the rougher one.
            first = await self._read_english(replace(request, voice_probability=1))
        return await self._untranslated(request, first, second) or better(request, first, second)

    async def _untranslated(
        self, request: Request, first: Transcript, second: Transcript
    ) -> Transcript | None:
        """Whisper may take Mandarin with English words for English, and translate it.

        Only those words then sound to the first model as Whisper wrote them.
        """
        if second.language != "en" or "zh" not in (request.languages or ("zh",)):
            return None
        if len(second.text.split()) < MIXED_WORDS or shared(first, second) > len(second.text.split()) / 3:
            return None
        mixed = await self._general.read(replace(request, languages=("zh",), draft="", is_gated=False))
        is_surer = (mixed.confidence or 0) > (second.confidence or 0) - LONG_TURN.handicap
        return mixed if is_surer and shared(first, mixed) > 1 and not mixed.text.isascii() else None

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
        return stands_alone(request, first) and identify(first.text, languages, "en") == "en"

    def _expected(self, request: Request) -> str | None:
        previous = request.previous_language
        return self._language or (previous if previous in (request.languages or (previous,)) else None)

    def _confusable(self, request: Request) -> frozenset[str]:
        """The allowed languages that the first model would write fluently, English among them."""
        return self._first_languages.intersection(request.languages or self._first_languages)
