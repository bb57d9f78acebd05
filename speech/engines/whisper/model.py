"""Whisper as a model family, whichever library runs it."""

import math
from collections.abc import Sequence

from ...errors import AuricleError
from ...text.language import written_in
from ...text.spelling import full_stop, in_script
from ..interface import Capabilities, Request
from ..model import RATE_HZ, Alignment, Decoding, Encoder, Tokens
from .backend import CONTEXT_TOKENS, Backend, Detail, Encoding, Wanted
from .ending import completeness
from .language import EXPECTED, fit, foreign_language, likely_languages
from .lexicon import real_words
from .prompts import build_prompt, echoes_style, hinted_prompt
from .scoring import whole_text_probabilities

FINAL_BEAM_SIZES = {"en": 3}
OTHER_FINAL_BEAM_SIZE = 5
TOKENS_PER_SECOND = {"en": 10, "zh": 14}
OTHER_TOKENS_PER_SECOND = 30
"""Scripts that are rare in the vocabulary take several tokens a letter."""


class Whisper:
    def __init__(self, backend: Backend, name: str, sha256: str) -> None:
        self.backend, self.vocabulary, self.workers = backend, backend.vocabulary, backend.workers
        self.capabilities = Capabilities(
            languages=frozenset(backend.vocabulary.languages),
            prompts=True,
            beam_search=True,
            confidence=True,
            word_timestamps=True,
            expectations=True,
            alignment=True,
            excerpts=True,
            model=name,
            model_sha256=sha256,
        )

    def open(self) -> Encoder:
        return lambda request: WhisperEncoded(self.backend, request).encode()


class WhisperEncoded:
    _encoding: Encoding
    _scores: dict[str, float]

    def __init__(self, backend: Backend, request: Request) -> None:
        self.languages: list[str] = []
        self._backend, self._vocabulary, self._request = backend, backend.vocabulary, request
        self._allowed = request.languages or tuple(self._vocabulary.languages)

    async def encode(self) -> WhisperEncoded:
        """Only English can afford the usual short cuts, and the language shows only after one encoding."""
        request, allowed = self._request, self._allowed
        may_be_english = allowed == ("en",) or ("en" in allowed and request.previous_language in (None, "en"))
        await self._encode("rough" if request.partial else "usual" if may_be_english else "fine")
        if self._encoding.detail == "usual" and self.languages[0] != "en":
            await self._encode("fine")
        return self

    async def speech_evidence(self, voice: float) -> float:
        """A logistic fit, rounded, of single words against noise that trips a VAD."""
        language = self.languages[0]
        opening = await self._encoding.opening(self._vocabulary.task(language))
        return (
            23 * voice
            + 3 * opening.word_log_probability
            - 9 * opening.no_speech_probability
            + 6 * (await self._language_probabilities())[language]
            - 10.5
        )

    async def decode(self) -> Decoding:
        """A close call between two languages is settled by decoding in both."""
        favourite, scores = self.languages[0], self._scores
        if self._request.partial or len(scores) == 1:
            return await self._decode(favourite)
        decodings = {language: await self._decode(language) for language in reversed(scores)}
        fits = {
            language: fit(decoding, language, self._vocabulary.decode(decoding.tokens))
            for language, decoding in decodings.items()
        }
        self.languages.sort(key=lambda language: -scores[language] - fits[language])
        # Word times come from the latest decoding.
        return (
            decodings[favourite] if self.languages[0] == favourite else await self._decode(self.languages[0])
        )

    async def decode_again(self, stuck: Decoding) -> Decoding:
        if self._encoding.detail == "exact":
            return stuck
        self._encoding = await self._backend.encode(self._request.audio, "exact")
        return await self._decode(self.languages[0])

    async def decode_hinted(self, hints: Sequence[str], language: str) -> tuple[Decoding, Sequence[float]]:
        prompt = hinted_prompt(self._vocabulary, hints, language)
        decoding = await self._search(prompt, language)
        (rows,) = await self._encoding.predict(prompt, [decoding.tokens], list(decoding.tokens))
        return decoding, [math.exp(score) for score in rows.diagonal()]

    async def score(self, texts: Sequence[str], hints: Sequence[str], language: str) -> dict[str, float]:
        vocabulary = self._vocabulary
        spelled = {vocabulary.tokens_of(text, language): text for text in texts}
        prompt, stop = hinted_prompt(vocabulary, hints, language), full_stop(language)
        scores = await whole_text_probabilities(self._encoding, vocabulary, prompt, spelled, stop)
        return {spelled[tokens]: probability for tokens, probability in scores.items()}

    async def align(self, tokens: Tokens, language: str) -> Alignment:
        task = self._vocabulary.task(language)
        if len(tokens) > (room := CONTEXT_TOKENS - len(task) - 1):
            raise AuricleError(
                "text_too_long", f"The text has {len(tokens)} tokens, and Whisper holds {room}."
            )
        return await self._encoding.align(task, tokens)

    async def completeness(self, decoding: Decoding) -> float | None:
        language = self.languages[0]
        prompt = build_prompt(self._vocabulary, self._request, language)
        return await completeness(self._vocabulary, self._encoding, prompt, decoding, language)

    async def _encode(self, detail: Detail) -> None:
        request = self._request
        self._encoding = await self._backend.encode(request.audio, detail)
        if request.known_text is None and (likely := self._language_so_far()):
            await self._encoding.anticipate(
                build_prompt(self._vocabulary, request, likely), self._draft(likely)
            )
        self._scores = await self._likely_languages()
        self.languages = list(self._scores)

    async def _language_probabilities(self) -> dict[str, float]:
        if not self._vocabulary.multilingual:
            return {"en": 0.6}  # It cannot tell, and this is between what speech and noise get.
        return await self._encoding.language_probabilities()

    def _language_so_far(self) -> str | None:
        request = self._request
        if len(self._allowed) == 1:
            return self._allowed[0]
        last = request.previous_language if request.previous_language in self._allowed else None
        if request.draft and last in (None, *EXPECTED):
            return written_in(request.draft, self._allowed)
        return last

    async def _likely_languages(self) -> dict[str, float]:
        request, seconds = self._request, len(self._request.audio) / RATE_HZ
        if request.is_gated and (
            foreign := foreign_language(await self._language_probabilities(), self._allowed, seconds)
        ):
            return {foreign: 0}
        if len(self._allowed) == 1:
            return {self._allowed[0]: 0}
        heard = await self._language_probabilities()
        allowed = {language: share for language, share in heard.items() if language in self._allowed}
        return likely_languages(allowed, request.previous_language, seconds)

    async def _decode(self, language: str, *, styled: bool = True) -> Decoding:
        prompt = build_prompt(self._vocabulary, self._request, language, styled=styled)
        decoding = await self._search(prompt, language)
        if styled and echoes_style(self._vocabulary.decode(decoding.tokens)):
            return await self._decode(language, styled=False)
        return decoding

    async def _search(self, prompt: list[int], language: str) -> Decoding:
        request = self._request
        limit = min(self._most_tokens(language), CONTEXT_TOKENS - len(prompt))
        usual_beam_size = 1 if request.partial else FINAL_BEAM_SIZES.get(language, OTHER_FINAL_BEAM_SIZE)
        beam_size = request.beam_size or usual_beam_size
        favour = real_words(self._vocabulary) if language == "zh" else None
        wanted = Wanted(limit, beam_size, self._draft(language), favour, cut_off=request.partial)
        return await self._encoding.decode(prompt, wanted)

    def _draft(self, language: str) -> Tokens:
        draft = in_script(self._request.draft, "simplified") if language == "zh" else self._request.draft
        return self._vocabulary.tokens_of(draft, language)[: self._most_tokens(language) - 1]

    def _most_tokens(self, language: str) -> int:
        rate = TOKENS_PER_SECOND.get(language, OTHER_TOKENS_PER_SECOND)
        return 12 + rate * len(self._request.audio) // RATE_HZ
