"""Whether the first model's reading of a turn will do, and which of two models' readings stands."""

from dataclasses import replace
from itertools import groupby
from statistics import geometric_mean
from typing import NamedTuple

from ..engines import Request, Transcript
from ..entities.numerals import only_digits
from ..text.agreement import shared_words
from ..text.words import split_words
from .coverage import widest_gap


class Trust(NamedTuple):
    sure: float
    """The first model's confidence from which its text stands alone."""
    handicap: float
    """If both hear English, the first model's text is kept only where it is surer by this much."""


SHORT_WORDS = 3
SHORT_TURN, LONG_TURN = Trust(0.9, 0), Trust(0.85, 0.1)
"""With no context to go by, both are often sure and wrong about a word or two."""
UNHEARD_MS = 800
"""This much speech without a word is a doubt too: Parakeet passes over a language that it lacks."""
SURE_WORD, SENTENCE_WORDS = 0.8, 4
"""So many such words in a row were said in English, whatever language the second model chose."""


def stands_alone(request: Request, first: Transcript) -> bool:
    wants_digits = request.expect is not None and request.expect.kind == "digits"
    is_sure = (first.confidence or 0) >= _trust(first).sure and _is_whole(request, first)
    return is_sure and (not wants_digits or _fit(request, first) == 2)


def _is_whole(request: Request, first: Transcript) -> bool:
    return widest_gap(request, first).speech_ms < UNHEARD_MS


def _trust(first: Transcript) -> Trust:
    return SHORT_TURN if len(first.text.split()) <= SHORT_WORDS else LONG_TURN


def better(request: Request, first: Transcript, second: Transcript) -> Transcript:
    confidence = first.confidence or 0
    if not second.text:
        return first
    if second.language != "en":
        return _lost_sentence(first, second) or second
    if (fit := _fit(request, first)) != (other_fit := _fit(request, second)):
        return against(first, second) if fit > other_fit else against(second, first)
    is_surer = confidence > (second.confidence or 0) + _trust(first).handicap
    return against(first, second) if is_surer and _is_whole(request, first) else against(second, first)


def digits_lacking(request: Request, heard: Transcript) -> int:
    """Of the expected length, in a text that is all digits."""
    length, digits = request.expect and request.expect.length, only_digits(heard.text)
    return length - len(digits) if length and digits else 0


def _fit(request: Request, heard: Transcript) -> int:
    """Where digits are expected: 1 for a text that is all digits, and 2 if their number is right too."""
    if not (request.expect and request.expect.kind == "digits" and only_digits(heard.text)):
        return 0
    return 1 if digits_lacking(request, heard) else 2


def shared(one: Transcript, other: Transcript) -> int:
    return len(shared_words(split_words(one.text), split_words(other.text)))


def against(chosen: Transcript, other: Transcript) -> Transcript:
    return replace(chosen, second_opinion=other.text or None)


def _lost_sentence(first: Transcript, second: Transcript) -> Transcript | None:
    """English of which the second model kept no word. The rest of the turn is then heard by itself."""
    runs = groupby(first.words or (), lambda word: (word.confidence or 0) >= SURE_WORD)
    run = max((tuple(words) for is_sure, words in runs if is_sure), key=len, default=())
    texts = [word.text for word in run]
    if len(run) < SENTENCE_WORDS or shared(first, second):
        return None
    confidence = geometric_mean(word.confidence or 0 for word in run)
    return replace(first, text=" ".join(texts), words=run, confidence=confidence)
