"""From a model's tokens to a transcript, in the same way for every model family."""

import math
from dataclasses import replace

from ..audio.normalizer import level
from ..engines import Expectation, Request, Transcript
from ..engines.loops import without_loop
from ..engines.model import RATE_HZ, Encoded, Model, Vocabulary
from ..engines.streams import Stream
from ..errors import AuricleError
from ..text.language import is_one_short_word
from ..text.spelling import clean
from . import guards
from .excerpt import Excerpts
from .expected import SecondHearing
from .known_text import align_known_text
from .words import timed_words

_NOTHING = Transcript("", words=())


class Recognizer:
    def __init__(self, model: Model) -> None:
        self.model, self.capabilities, self.workers = model, model.capabilities, model.workers

    def open(self) -> Stream:
        stream = _Utterance(self.model)
        return Excerpts(stream, self.capabilities) if self.capabilities.excerpts else stream


class _Utterance(Stream):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._encoder = model.open()

    async def read(self, request: Request) -> Transcript:
        model, able = self._model, self._model.capabilities
        if len(request.audio) > able.max_audio_ms * RATE_HZ // 1000:
            limit_s = able.max_audio_ms // 1000
            raise AuricleError(
                "audio_too_long", f"The model takes at most {limit_s} s of audio in one request."
            )
        if unknown := sorted(set(request.languages) - (able.languages or set())):
            raise AuricleError("unsupported_language", f"The model does not know {', '.join(unknown)}.")
        request = replace(request, audio=level(request.audio))
        if request.known_text is not None:
            return replace(await align_known_text(model, request, request.known_text), model=able.model)
        heard = await self._hear(request)
        return replace(heard, words=heard.words if request.word_timestamps else None, model=able.model)

    async def _hear(self, request: Request) -> Transcript:
        request = guards.with_voice(request)
        if not request.audio.any() or (voice := request.voice_probability or 0) < guards.NO_VOICE:
            return _NOTHING
        return await _Hearing(
            self._model.vocabulary, await self._encoder(request), request, voice
        ).transcript()


class _Hearing:
    """The work on one encoding. What takes a pass through the decoder is computed only if it is needed."""

    def __init__(self, vocabulary: Vocabulary, encoded: Encoded, request: Request, voice: float) -> None:
        self._vocabulary, self._encoded, self._request, self._voice = vocabulary, encoded, request, voice
        self._evidence: float | None = None

    async def transcript(self) -> Transcript:
        request, heard = self._request, await self._first()
        if request.expect and not request.partial:
            heard = await self._second(heard, request.expect)
        previous = request.previous_language
        is_allowed = previous in request.languages if request.languages else previous is not None
        return replace(heard, language=previous) if is_allowed and is_one_short_word(heard.text) else heard

    async def _first(self) -> Transcript:
        request, encoded = self._request, self._encoded
        if not await self._is_speech(guards.ENOUGH_EVIDENCE):
            return _NOTHING
        decoding = await encoded.decode()
        if not decoding.finished and not await self._is_speech(guards.SUSPECT_EVIDENCE):
            return _NOTHING
        if not decoding.finished and not request.partial:
            decoding = await encoded.decode_again(decoding)
        tokens, language = decoding.tokens, encoded.languages[0]
        tokens = tokens if decoding.finished else without_loop(tokens)
        text = clean(self._vocabulary.decode(tokens), language, request.chinese_script, not request.partial)
        if not text or not await self._is_speech(guards.evidence_needed(text, request)):
            return _NOTHING
        words = None
        if request.word_timestamps:
            alignment = await encoded.align(tokens, language)
            words = timed_words(text, tokens, alignment, self._vocabulary, request.audio)
        ended = None if request.partial else await encoded.completeness(decoding)
        return Transcript(text, language, math.exp(decoding.log_probability), words, completeness=ended)

    async def _second(self, first: Transcript, expectation: Expectation) -> Transcript:
        """Sounding like an expected answer is itself a sign of speech."""
        if not await self._is_speech(guards.ENOUGH_EVIDENCE - guards.ANSWER_EVIDENCE):
            return first
        hearing = SecondHearing(self._vocabulary, self._encoded, self._request, expectation, first)
        second = await hearing.transcript()
        credit = guards.ANSWER_EVIDENCE * (second.confidence or 0)
        return second if await self._is_speech(guards.ENOUGH_EVIDENCE - credit) else first

    async def _is_speech(self, evidence: float) -> bool:
        if self._voice >= guards.CERTAIN_VOICE:
            return True
        if self._evidence is None:
            self._evidence = await self._encoded.speech_evidence(self._voice)
        return self._evidence >= evidence
