"""Forced alignment: the times of words that are already known."""

from statistics import geometric_mean

from ...errors import AuricleError
from ..interface import Request, Transcript
from .backend import CONTEXT_TOKENS, Backend
from .features import POSITION_MS, positions_of
from .language import written_in
from .text import as_decoded, letters
from .words import timed_words

FASTEST_LETTER_MS = 20
"""Several times faster than anyone speaks, so only a text that cannot be this audio's is refused."""


def align_known_text(backend: Backend, request: Request, text: str) -> Transcript:
    """The confidence tells how well the text fits the audio."""
    vocabulary = backend.vocabulary
    language = written_in(text, request.languages or tuple(vocabulary.languages))
    if not letters(text):
        return Transcript(text, language, words=())
    duration_ms = positions_of(request.audio) * POSITION_MS
    if len(letters(text)) * FASTEST_LETTER_MS > duration_ms:
        raise AuricleError("text_too_long", f"The text is too long to be said in {duration_ms} ms of audio.")
    task = vocabulary.task(language)
    tokens = vocabulary.encode(as_decoded(" ".join(text.split()), language))
    room = CONTEXT_TOKENS - len(task) - 1
    if len(tokens) > room:
        raise AuricleError("text_too_long", f"The text has {len(tokens)} tokens, and Whisper holds {room}.")
    alignment = backend.encode(request.audio).align(task, tokens)
    confidence = geometric_mean(max(each, 1e-9) for each in alignment.probabilities)
    words = timed_words(text, tokens, alignment, vocabulary, request.audio)
    return Transcript(text, language, confidence, words)
