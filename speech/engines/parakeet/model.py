"""Parakeet as a model family."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import fmean

import numpy as np

from ...text.language import identify
from ...text.phrases import favoured_spellings
from ..interface import Capabilities, EngineOptions, Request
from ..loops import is_looping
from ..model import POSITION_MS, Alignment, Decoding, Tokens
from . import lattice
from .boosting import Boosting
from .captions import Captions, Seam, resume
from .encoder import Encoder, Past
from .layout import FRAME_MS, FRAME_SAMPLES, MAX_AUDIO_MS, Layout
from .lead_in import after_lead_in, lead_in
from .search import Emission, Hypothesis, Search
from .transducer import Transducer
from .vocabulary import Vocabulary

BOOSTED_BEAM_SIZE = 4
CUT_OFF_FRAMES = 2
"""A caption stops before these last frames, which may hold half a word."""
HINT_ODDS = 30
"""How many times likelier an answer is for being expected."""
TOKEN_TAIL_FRAMES = 2
SHORT_FRAMES, SHORT_WORDS, SURE_LOG_PROBABILITY = 40, 2, -0.05
"""A turn within the first two, and less sure than the third, is heard again after a lead-in."""


class Parakeet:
    def __init__(self, folder: Path, options: EngineOptions, name: str, sha256: str) -> None:
        layout = Layout.load(folder)
        self.workers = options.workers
        self.vocabulary = Vocabulary(folder / "tokenizer.json", layout.blank)
        self.encoder = Encoder(folder, layout, options)
        self.transducer = Transducer(folder, layout, options.threads)
        self.boosting = lru_cache(64)(self._boosting)
        self.capabilities = Capabilities(
            max_audio_ms=MAX_AUDIO_MS,
            languages=self.vocabulary.languages,
            prompts=True,
            beam_search=True,
            confidence=True,
            word_timestamps=True,
            expectations=True,
            alignment=True,
            model=name,
            model_sha256=sha256,
        )

    def open(self) -> Utterance:
        return Utterance(self)

    def _boosting(self, phrases: tuple[str, ...], prompt: str = "") -> Boosting:
        return Boosting(self.vocabulary.tokens_of(text, "") for text in favoured_spellings(phrases, prompt))


class Utterance:
    """A caption goes on from where an earlier request settled. Anything else hears the whole at once."""

    def __init__(self, model: Parakeet) -> None:
        self._model, self._captions = model, Captions()
        self._whole: ParakeetEncoded | None = None  # The latest that is no caption.

    async def __call__(self, request: Request) -> ParakeetEncoded:
        if not request.partial and self._whole and np.array_equal(self._whole.audio, request.audio):
            return self._whole
        start, kept_until = self._captions.plan(request)
        audio = request.audio[start.origin * FRAME_SAMPLES :]
        frames, past = await self._model.encoder(audio, start.past, kept_until)
        encoded = ParakeetEncoded(self._model, self._captions, request, frames, start, past)
        self._whole = self._whole if request.partial else encoded
        return encoded


class ParakeetEncoded:
    def __init__(
        self,
        model: Parakeet,
        captions: Captions,
        request: Request,
        frames: np.ndarray,
        start: Seam,
        past: Past | None,
    ) -> None:
        self._model, self._captions, self._request = model, captions, request
        self.audio = request.audio
        self._frames, self._start, self._past = frames, start, past
        self._first_frame = start.frame
        self._end = self._first_frame + len(frames)
        self._allowed = request.languages or sorted(self._model.vocabulary.languages)
        usual = (request.previous_language, "en", self._allowed[0])
        self.languages = [next(language for language in usual if language and language in self._allowed)]
        self._first: Hypothesis | None = None
        self._hinted: Hypothesis | None = None

    async def speech_evidence(self, voice: float) -> float:
        """Set between single words and noise that trips a VAD. The VAD tells them apart best."""
        decoding = await self.decode()
        return 40 * voice + 3 * decoding.log_probability - 30

    async def decode(self) -> Decoding:
        if self._first is None:
            request = self._request
            search = self._search(self._model.boosting(request.hotwords, request.prompt))
            end = self._end - request.partial * CUT_OFF_FRAMES
            beam = [await resume(search, self._start, end)]
            seam = replace(self._start, past=self._past)
            settled = await search.advance(beam, seam.frame)
            self._first = (await search.advance(settled, end))[0]
            if self._past:
                self._captions.settle(replace(seam, text=settled[0]), self._first, request, search)
            if self._needs_lead_in(self._first):
                self._first = await self._after_lead_in(search) or self._first
            text = self._model.vocabulary.decode(self._first.tokens)
            named = self._model.vocabulary.languages if request.is_gated else self._allowed
            self.languages = [identify(text, named, self.languages[0])]
        return self._decoding(self._first)

    async def decode_again(self, stuck: Decoding) -> Decoding:
        return stuck

    async def decode_hinted(self, hints: Sequence[str], language: str) -> tuple[Decoding, Sequence[float]]:
        search = self._search(self._model.boosting(tuple(hints)))
        self._hinted = text = (await search.advance([search.start], self._end))[0]
        return self._decoding(text), [math.exp(each.score) for each in text.emissions]

    async def score(self, texts: Sequence[str], hints: Sequence[str], language: str) -> dict[str, float]:
        vocabulary = self._model.vocabulary
        written = {
            (*tokens, *ending): text
            for text in texts
            if vocabulary.decode(tokens := vocabulary.tokens_of(text, language)).strip() == text
            for ending in ((), *zip(vocabulary.closing_marks))
        }
        found = await lattice.whole_text_probabilities(self._model.transducer, self._frames, written)
        scale, scores = HINT_ODDS / (1 + (HINT_ODDS - 1) * sum(found.values())), {}
        for tokens, probability in found.items():
            scores[written[tokens]] = scores.get(written[tokens], 0) + scale * probability
        return scores

    async def align(self, tokens: Tokens, language: str) -> Alignment:
        decoded = (
            text for text in (self._first, self._hinted) if text and text.tokens[: len(tokens)] == tokens
        )
        if text := next(decoded, None):
            return _alignment(text.emissions[: len(tokens)])
        return _alignment(await lattice.force(self._model.transducer, self._frames, tokens))

    async def completeness(self, decoding: Decoding) -> float | None:
        """The model's own probability of a closing mark after the last word."""
        return self._first.closing if self._first and decoding.finished else None

    def _needs_lead_in(self, text: Hypothesis) -> bool:
        return (
            not self._request.partial
            and self.languages == ["en"]
            and self._end <= SHORT_FRAMES
            and len(self._model.vocabulary.decode(text.tokens).split()) <= SHORT_WORDS
            and (not text.tokens or self._decoding(text).log_probability < SURE_LOG_PROBABILITY)
        )

    async def _after_lead_in(self, search: Search) -> Hypothesis | None:
        frames, _ = await self._model.encoder(np.concatenate([lead_in(), self._request.audio]), None, 0)
        search = replace(search, frames=frames, first_frame=-len(lead_in()) // FRAME_SAMPLES)
        text = await after_lead_in(search, self._end)
        return text if text.tokens else None

    def _search(self, boosting: Boosting) -> Search:
        model = self._model
        beam_size = self._request.beam_size or (BOOSTED_BEAM_SIZE if boosting.root.following else 1)
        bans = model.vocabulary.bans(english=list(self._allowed) == ["en"])
        return Search(
            model.transducer, model.vocabulary, self._frames, self._first_frame, bans, boosting, beam_size
        )

    def _decoding(self, text: Hypothesis) -> Decoding:
        """Doubt about punctuation is no doubt about the words."""
        steps = zip(text.tokens, text.emissions, strict=True)
        scores = [each.score for token, each in steps if not self._model.vocabulary.is_mark(token)]
        return Decoding(text.tokens, fmean(scores or [0]), not (text.was_stuck and is_looping(text.tokens)))


def _alignment(emissions: Sequence[Emission]) -> Alignment:
    step = FRAME_MS // POSITION_MS
    ends = [step * (each.frame + each.duration + TOKEN_TAIL_FRAMES) for each in emissions]
    starts = [step * each.frame for each in emissions]
    return Alignment([*starts, *ends[-1:]], [math.exp(each.score) for each in emissions], ends)
