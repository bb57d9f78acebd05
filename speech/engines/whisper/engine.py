"""One request through Whisper, whichever library runs the model."""

import math
from functools import cached_property

from ...errors import AuricleError
from ..interface import Capabilities, Request, Transcript
from . import guards
from .backend import CONTEXT_TOKENS, Backend, Decoding
from .features import RATE_HZ, WINDOW_SAMPLES
from .language import choose_language, is_one_short_word
from .loops import without_loop
from .prompts import build_prompt
from .text import clean
from .words import timed_words

FINAL_BEAM_SIZES = {"en": 3}
OTHER_FINAL_BEAM_SIZE = 5
TOKENS_PER_SECOND = {"en": 10, "zh": 14}
OTHER_TOKENS_PER_SECOND = 30
"""Scripts that are rare in the vocabulary take several tokens a letter."""


class WhisperEngine:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._languages = frozenset(backend.vocabulary.languages)
        self.capabilities = Capabilities(
            languages=self._languages, prompts=True, beam_search=True, confidence=True, word_timestamps=True
        )

    def transcribe(self, request: Request) -> Transcript:
        if len(request.audio) > WINDOW_SAMPLES:
            raise AuricleError("audio_too_long", "Whisper takes at most 30 s of audio in one request.")
        if unknown := sorted(set(request.languages) - self._languages):
            raise AuricleError("unsupported_language", f"The model does not know {', '.join(unknown)}.")
        nothing = Transcript("", words=() if request.word_timestamps else None)
        if not request.audio.any():
            return nothing
        voice = request.voice_probability
        if voice is None:
            voice = guards.voice_probability(request.audio)
        if voice < guards.NO_VOICE:
            return nothing
        return _Utterance(self._backend, request, voice).transcript() or nothing


class _Utterance:
    """The work on one request. What takes a pass through the decoder is computed only if it is needed."""

    def __init__(self, backend: Backend, request: Request, voice: float) -> None:
        self._backend = backend
        self._vocabulary = backend.vocabulary
        self._request = request
        self._voice = voice
        self._allowed = request.languages or tuple(self._vocabulary.languages)
        self._encoded = backend.encode(request.audio)

    def transcript(self) -> Transcript | None:
        request, vocabulary = self._request, self._vocabulary
        if not self._is_speech(evidence=0):
            return None
        decoding = self._decode()
        if not decoding.finished and not self._is_speech(guards.SUSPECT_EVIDENCE):
            return None
        if not decoding.finished and self._encoded.approximate and not request.partial:
            self._encoded = self._backend.encode(request.audio, exact=True)
            decoding = self._decode()
        tokens = decoding.tokens if decoding.finished else without_loop(decoding.tokens)
        text = clean(vocabulary.decode(tokens), self._language, request.chinese_script, not request.partial)
        if not text or (guards.is_suspect(text, request) and not self._is_speech(guards.SUSPECT_EVIDENCE)):
            return None
        words = None
        if request.word_timestamps:
            alignment = self._encoded.align(vocabulary.task(self._language), tokens)
            words = timed_words(text, tokens, alignment, vocabulary, request.audio)
        stays = request.previous_language in self._allowed and is_one_short_word(text)
        language = request.previous_language if stays else self._language
        return Transcript(text, language, math.exp(decoding.log_probability), words)

    def _is_speech(self, evidence: float) -> bool:
        return self._voice >= guards.CERTAIN_VOICE or self._speech_evidence >= evidence

    @cached_property
    def _speech_evidence(self) -> float:
        opening = self._encoded.opening(self._vocabulary.task(self._language))
        return guards.speech_evidence(self._voice, opening, self._heard[self._language])

    @cached_property
    def _heard(self) -> dict[str, float]:
        if not self._vocabulary.multilingual:
            return {"en": 0.6}  # It cannot tell, and this is between what speech and noise get.
        return self._encoded.language_probabilities()

    @cached_property
    def _language(self) -> str:
        if len(self._allowed) == 1:
            return self._allowed[0]
        heard = {language: self._heard[language] for language in self._allowed}
        return choose_language(heard, self._request.previous_language, len(self._request.audio) / RATE_HZ)

    def _decode(self) -> Decoding:
        request, language = self._request, self._language
        prompt = build_prompt(self._vocabulary, request, language)
        rate = TOKENS_PER_SECOND.get(language, OTHER_TOKENS_PER_SECOND)
        limit = min(12 + rate * len(request.audio) // RATE_HZ, CONTEXT_TOKENS - len(prompt))
        usual_beam_size = 1 if request.partial else FINAL_BEAM_SIZES.get(language, OTHER_FINAL_BEAM_SIZE)
        # Clean-up is undone, as far as it can be, to get back the tokens that Whisper wrote.
        draft = request.draft.replace("，", ",") if language == "zh" else f" {request.draft}".rstrip()
        beam_size = request.beam_size or usual_beam_size
        return self._encoded.decode(prompt, limit, beam_size, self._vocabulary.encode(draft))
