"""One request through Whisper, whichever library runs the model."""

import math
from dataclasses import replace

from ...entities.numerals import only_digits
from ...errors import AuricleError
from ..interface import Capabilities, Expectation, Request, Transcript
from . import guards
from .backend import CONTEXT_TOKENS, Backend, Decoding, Detail, Wanted
from .ending import completeness
from .expected import SecondHearing
from .features import RATE_HZ, WINDOW_SAMPLES
from .known_text import align_known_text
from .language import EXPECTED, fit, is_one_short_word, likely_languages, written_in
from .lexicon import real_words
from .loops import without_loop
from .prompts import build_prompt, echoes_style
from .text import as_decoded, clean
from .words import timed_words

FINAL_BEAM_SIZES = {"en": 3}
OTHER_FINAL_BEAM_SIZE = 5
TOKENS_PER_SECOND = {"en": 10, "zh": 14}
OTHER_TOKENS_PER_SECOND = 30
"""Scripts that are rare in the vocabulary take several tokens a letter."""
LONG_SAMPLES = 8 * RATE_HZ
UNHEARD_MS = 2000
_NOTHING = Transcript("", words=())


class WhisperEngine:
    def __init__(self, backend: Backend, model: str, model_sha256: str) -> None:
        self._backend = backend
        self._languages = frozenset(backend.vocabulary.languages)
        self.capabilities = Capabilities(
            languages=self._languages,
            prompts=True,
            beam_search=True,
            confidence=True,
            word_timestamps=True,
            expectations=True,
            alignment=True,
            excerpts=True,
            model=model,
            model_sha256=model_sha256,
        )

    def transcribe(self, request: Request) -> Transcript:
        if len(request.audio) > WINDOW_SAMPLES:
            raise AuricleError("audio_too_long", "Whisper takes at most 30 s of audio in one request.")
        if unknown := sorted(set(request.languages) - self._languages):
            raise AuricleError("unsupported_language", f"The model does not know {', '.join(unknown)}.")
        if request.known_text is not None:
            return align_known_text(self._backend, request, request.known_text)
        transcript = self._hear(request)
        return transcript if request.word_timestamps else replace(transcript, words=None)

    def _hear(self, request: Request) -> Transcript:
        """Whisper may take a pause in long audio for the end, so what follows its last word is heard too."""
        if request.partial or len(request.audio) < LONG_SAMPLES:
            return self._hear_once(request)
        head = self._hear_once(replace(request, word_timestamps=True))
        heard_ms = head.words[-1].end_ms if head.words else 0
        rest = request.audio[heard_ms * RATE_HZ // 1000 :]
        if min(heard_ms, len(rest) * 1000 // RATE_HZ) < UNHEARD_MS:
            return head
        expect = request.expect if only_digits(head.text) else None  # Only digits go on after a pause.
        tail = self._hear(
            replace(
                request, audio=rest, word_timestamps=True, voice_probability=None, draft="", expect=expect
            )
        )
        return _joined(head, tail, heard_ms)

    def _hear_once(self, request: Request) -> Transcript:
        if not request.audio.any():
            return _NOTHING
        voice = request.voice_probability
        if voice is None:
            voice = guards.voice_probability(request.audio)
        return _NOTHING if voice < guards.NO_VOICE else _Utterance(self._backend, request, voice).transcript()


def _joined(head: Transcript, tail: Transcript, offset_ms: int) -> Transcript:
    if not tail.words:
        return head
    later = (
        replace(word, start_ms=word.start_ms + offset_ms, end_ms=word.end_ms + offset_ms)
        for word in tail.words
    )
    space = "" if head.text[-1] in "。？！" else " "
    words = (*(head.words or ()), *later)
    return replace(head, text=head.text + space + tail.text, words=words, completeness=tail.completeness)


class _Utterance:
    """The work on one request. What takes a pass through the decoder is computed only if it is needed."""

    def __init__(self, backend: Backend, request: Request, voice: float) -> None:
        self._backend = backend
        self._vocabulary = backend.vocabulary
        self._request = request
        self._voice = voice
        self._evidence: float | None = None
        self._allowed = request.languages or tuple(self._vocabulary.languages)
        # Only English can afford the usual short cuts, and its being English shows only after one encoding.
        may_be_english = self._allowed == ("en",) or (
            "en" in self._allowed and request.previous_language in (None, "en")
        )
        self._listen("rough" if request.partial else "usual" if may_be_english else "fine")
        if self._encoded.detail == "usual" and self._language != "en":
            self._listen("fine")

    def _listen(self, detail: Detail) -> None:
        request, vocabulary = self._request, self._vocabulary
        self._encoded = self._backend.encode(request.audio, detail)
        if likely := self._language_so_far():
            self._encoded.anticipate(build_prompt(vocabulary, request, likely), self._draft(likely))
        self._candidates = self._likely_languages()
        self._language = next(iter(self._candidates))

    def transcript(self) -> Transcript:
        request, heard = self._request, self._first_hearing()
        if request.expect and not request.partial:
            heard = self._second_hearing(heard, request.expect)
        stays = request.previous_language in self._allowed and is_one_short_word(heard.text)
        return replace(heard, language=request.previous_language) if stays else heard

    def _second_hearing(self, first: Transcript, expectation: Expectation) -> Transcript:
        """Sounding like an expected answer is itself a sign of speech."""
        if not self._is_speech(guards.ENOUGH_EVIDENCE - guards.ANSWER_EVIDENCE):
            return first
        languages = list(dict.fromkeys([self._language, *self._candidates]))
        hearing = SecondHearing(
            self._vocabulary, self._encoded, self._request, expectation, first, self._search
        )
        second = hearing.transcript(languages)
        credit = guards.ANSWER_EVIDENCE * (second.confidence or 0)
        return second if self._is_speech(guards.ENOUGH_EVIDENCE - credit) else first

    def _first_hearing(self) -> Transcript:
        request, vocabulary = self._request, self._vocabulary
        if not self._is_speech(guards.ENOUGH_EVIDENCE):
            return _NOTHING
        decoding = self._decode_in_best_language()
        if not decoding.finished and not self._is_speech(guards.SUSPECT_EVIDENCE):
            return _NOTHING
        if not decoding.finished and self._encoded.detail != "exact" and not request.partial:
            self._encoded = self._backend.encode(request.audio, "exact")
            decoding = self._decode(self._language)
        tokens = decoding.tokens if decoding.finished else without_loop(decoding.tokens)
        text = clean(vocabulary.decode(tokens), self._language, request.chinese_script, not request.partial)
        if not text or (guards.is_suspect(text, request) and not self._is_speech(guards.SUSPECT_EVIDENCE)):
            return _NOTHING
        words = None
        if request.word_timestamps:
            alignment = self._encoded.align(vocabulary.task(self._language), tokens)
            words = timed_words(text, tokens, alignment, vocabulary, request.audio)
        heard = Transcript(text, self._language, math.exp(decoding.log_probability), words)
        if request.partial:
            return heard
        prompt = build_prompt(vocabulary, request, self._language)
        ended = completeness(vocabulary, self._encoded, prompt, decoding, self._language)
        return replace(heard, completeness=ended)

    def _is_speech(self, evidence: float) -> bool:
        return self._voice >= guards.CERTAIN_VOICE or self._speech_evidence() >= evidence

    def _speech_evidence(self) -> float:
        """Not a cached_property, whose one lock for all instances would be held while waiting for a lane."""
        if self._evidence is None:
            opening = self._encoded.opening(self._vocabulary.task(self._language))
            self._evidence = guards.speech_evidence(self._voice, opening, self._heard()[self._language])
        return self._evidence

    def _heard(self) -> dict[str, float]:
        if not self._vocabulary.multilingual:
            return {"en": 0.6}  # It cannot tell, and this is between what speech and noise get.
        return self._encoded.language_probabilities()

    def _language_so_far(self) -> str | None:
        request = self._request
        if len(self._allowed) == 1:
            return self._allowed[0]
        last = request.previous_language if request.previous_language in self._allowed else None
        if request.draft and last in (None, *EXPECTED):
            return written_in(request.draft, self._allowed)
        return last

    def _likely_languages(self) -> dict[str, float]:
        if len(self._allowed) == 1:
            return {self._allowed[0]: 0}
        heard = {language: share for language, share in self._heard().items() if language in self._allowed}
        return likely_languages(heard, self._request.previous_language, len(self._request.audio) / RATE_HZ)

    def _decode_in_best_language(self) -> Decoding:
        """A close call between two languages is settled by decoding in both."""
        favourite, scores = self._language, self._candidates
        if self._request.partial or len(scores) == 1:
            return self._decode(favourite)
        decodings = {language: self._decode(language) for language in reversed(scores)}
        fits = {
            language: fit(decoding, language, self._vocabulary.decode(decoding.tokens))
            for language, decoding in decodings.items()
        }
        self._language = max(scores, key=lambda language: scores[language] + fits[language])
        # Word times come from the latest decoding.
        return decodings[favourite] if self._language == favourite else self._decode(self._language)

    def _decode(self, language: str, *, styled: bool = True) -> Decoding:
        decoding = self._search(
            build_prompt(self._vocabulary, self._request, language, styled=styled), language
        )
        if styled and echoes_style(self._vocabulary.decode(decoding.tokens)):
            return self._decode(language, styled=False)
        return decoding

    def _search(self, prompt: list[int], language: str) -> Decoding:
        request = self._request
        limit = min(self._most_tokens(language), CONTEXT_TOKENS - len(prompt))
        usual_beam_size = 1 if request.partial else FINAL_BEAM_SIZES.get(language, OTHER_FINAL_BEAM_SIZE)
        beam_size = request.beam_size or usual_beam_size
        favour = real_words(self._vocabulary) if language == "zh" else None
        wanted = Wanted(limit, beam_size, self._draft(language), favour, cut_off=request.partial)
        return self._encoded.decode(prompt, wanted)

    def _draft(self, language: str) -> tuple[int, ...]:
        tokens = self._vocabulary.encode(as_decoded(self._request.draft, language))
        return tuple(tokens[: self._most_tokens(language) - 1])

    def _most_tokens(self, language: str) -> int:
        rate = TOKENS_PER_SECOND.get(language, OTHER_TOKENS_PER_SECOND)
        return 12 + rate * len(self._request.audio) // RATE_HZ
