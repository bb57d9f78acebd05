"""One request through Whisper, whichever library runs the model."""

import math
from dataclasses import replace

from ...errors import AuricleError
from ..interface import Capabilities, Request, Transcript
from .backend import CONTEXT_TOKENS, Backend, Decoding, Encoded
from .features import RATE_HZ, WINDOW_SAMPLES
from .language import choose_language
from .loops import without_loop
from .prompts import build_prompt
from .text import clean
from .words import timed_words

MANDARIN_BEAM_SIZE = 5
TOKENS_PER_SECOND = {"en": 10, "zh": 14}
OTHER_TOKENS_PER_SECOND = 30
"""Scripts that are rare in the vocabulary take several tokens a letter."""


class WhisperEngine:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._vocabulary = backend.vocabulary
        self.capabilities = Capabilities(
            languages=frozenset(self._vocabulary.languages),
            prompts=True,
            beam_search=True,
            confidence=True,
            word_timestamps=True,
        )

    def transcribe(self, request: Request) -> Transcript:
        self._check(request)
        nothing = Transcript("", words=() if request.word_timestamps else None)
        if not request.audio.any():
            return nothing
        encoded = self._backend.encode(request.audio)
        language = self._language(encoded, request)
        decoding = self._decode(encoded, request, language)
        if decoding.no_speech_probability > 0.6 and decoding.log_probability < -1:
            return nothing
        if not decoding.finished and encoded.approximate and not request.partial:
            encoded = self._backend.encode(request.audio, exact=True)
            decoding = self._decode(encoded, request, language)
        tokens = decoding.tokens if decoding.finished else without_loop(decoding.tokens)
        text = clean(self._vocabulary.decode(tokens), language, request.chinese_script, not request.partial)
        if not text:
            return nothing
        transcript = Transcript(text, language, math.exp(decoding.log_probability))
        if not request.word_timestamps:
            return transcript
        alignment = encoded.align(self._vocabulary.task(language), tokens)
        duration_ms = len(request.audio) * 1000 // RATE_HZ
        return replace(transcript, words=timed_words(text, tokens, alignment, self._vocabulary, duration_ms))

    def _check(self, request: Request) -> None:
        if len(request.audio) > WINDOW_SAMPLES:
            raise AuricleError("audio_too_long", "Whisper takes at most 30 s of audio in one request.")
        if unknown := sorted(set(request.languages) - self._vocabulary.languages.keys()):
            raise AuricleError("unsupported_language", f"The model does not know {', '.join(unknown)}.")

    def _language(self, encoded: Encoded, request: Request) -> str:
        allowed = request.languages or tuple(self._vocabulary.languages)
        if len(allowed) == 1:
            return allowed[0]
        heard = encoded.language_probabilities()
        probabilities = {language: heard[language] for language in allowed}
        return choose_language(probabilities, request.previous_language, len(request.audio) / RATE_HZ)

    def _decode(self, encoded: Encoded, request: Request, language: str) -> Decoding:
        prompt = build_prompt(self._vocabulary, request, language)
        rate = TOKENS_PER_SECOND.get(language, OTHER_TOKENS_PER_SECOND)
        limit = min(12 + rate * len(request.audio) // RATE_HZ, CONTEXT_TOKENS - len(prompt))
        beam_size = request.beam_size or (
            MANDARIN_BEAM_SIZE if language == "zh" and not request.partial else 1
        )
        draft = request.draft.replace("，", ",") if language == "zh" else f" {request.draft}".rstrip()
        return encoded.decode(prompt, limit, beam_size, self._vocabulary.encode(draft))
