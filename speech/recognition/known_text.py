"""Forced alignment: the times of words that are already known."""

from dataclasses import replace
from statistics import geometric_mean

from ..engines import Request, Transcript
from ..engines.model import RATE_HZ, Model
from ..errors import AuricleError
from ..text.language import written_in
from ..text.spelling import in_script, letters
from .words import timed_words

FASTEST_LETTER_MS = 20
"""Several times faster than anyone speaks, so only a text that cannot be this audio's is refused."""


async def align_known_text(model: Model, request: Request, text: str) -> Transcript:
    """The confidence tells how well the text fits the audio."""
    known = sorted(model.capabilities.languages or (), key=lambda language: language != "en")
    language = written_in(text, request.languages or known)
    if not letters(text):
        return Transcript(text, language, words=())
    duration_ms = len(request.audio) * 1000 // RATE_HZ
    if len(letters(text)) * FASTEST_LETTER_MS > duration_ms:
        raise AuricleError("text_too_long", f"The text is too long to be said in {duration_ms} ms of audio.")
    spelt = " ".join((in_script(text, "simplified") if language == "zh" else text).split())
    tokens = model.vocabulary.tokens_of(spelt, language)
    encoded = await model.open()(replace(request, languages=(language,), partial=False))
    alignment = await encoded.align(tokens, language)
    confidence = geometric_mean(max(each, 1e-9) for each in alignment.probabilities)
    words = timed_words(text, tokens, alignment, model.vocabulary, request.audio)
    return Transcript(text, language, confidence, words)
