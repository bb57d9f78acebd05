"""The text that Whisper takes for what came before the utterance."""

from collections.abc import Sequence

from ...text.spelling import full_stop
from ..interface import Request
from .vocabulary import Vocabulary

HOTWORD_TOKENS = 96
PROMPT_TOKENS = 96
HINT_TOKENS = 96
_MAX_TOKEN_CHARACTERS = 16
CHINESE_STYLE = "嗯,OK,这个project很好。"
"""Whisper continues in the script and punctuation shown, and translates English unless shown some.

A wide comma would take 3 tokens.
"""


def build_prompt(
    vocabulary: Vocabulary, request: Request, language: str, *, styled: bool = True
) -> list[int]:
    """The first hotwords and the end of the prompt that fit, then the task."""
    context = _hotwords(vocabulary, request.hotwords, language) + _ending(vocabulary, request.prompt)
    if styled and language == "zh" and not request.prompt:
        context += vocabulary.encode(CHINESE_STYLE)
    return ([vocabulary.previous, *context] if context else []) + vocabulary.task(language)


def hinted_prompt(vocabulary: Vocabulary, hints: Sequence[str], language: str) -> list[int]:
    """Forwards and backwards, so that no answer gains from its place.

    Each is a sentence of its own, because after a list with commas Whisper goes on counting.
    """
    space = "" if language == "zh" else " "
    shown = "".join(space + hint + full_stop(language) for hint in (*hints, *reversed(hints)))
    return [vocabulary.previous, *vocabulary.encode(shown)[:HINT_TOKENS], *vocabulary.task(language)]


def echoes_style(text: str) -> bool:
    """When it cannot make the words out, Whisper may copy our example, or round it off with thanks."""
    return any(part in text.replace(" ", "") for part in ("这个project很好", "谢谢大家"))


def _hotwords(vocabulary: Vocabulary, hotwords: tuple[str, ...], language: str) -> list[int]:
    comma, stop = map(vocabulary.encode, ",。" if language == "zh" else ",.")
    tokens: list[int] = []
    for hotword in filter(None, map(str.strip, hotwords[:HOTWORD_TOKENS])):
        entry = vocabulary.encode(f" {hotword}" if hotword[0].isascii() else hotword) + comma
        if len(tokens) + len(entry) <= HOTWORD_TOKENS:
            tokens += entry
    return tokens[: -len(comma)] + stop if tokens else []


def _ending(vocabulary: Vocabulary, prompt: str) -> list[int]:
    ending = prompt.strip()[-PROMPT_TOKENS * _MAX_TOKEN_CHARACTERS :]
    return vocabulary.encode(f" {ending}")[-PROMPT_TOKENS:] if ending else []
