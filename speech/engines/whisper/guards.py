"""Telling speech from noise, for which Whisper invents words.

No one sign will do: the VAD fires on dogs, and large-v3-turbo's no-speech probability is always near zero.
"""

import re

import numpy as np

from ..interface import Audio, Request
from .backend import Opening
from .prompts import CHINESE_STYLE
from .text import spelling_of

CERTAIN_VOICE = 0.92
"""Noise that trips the VAD stays well under this, so above it the model need not be asked."""
NO_VOICE = 0.3
ENOUGH_EVIDENCE = -5.0
"""Well under even odds, since a lost word costs more than a doubtful final, whose confidence is low."""
SUSPECT_EVIDENCE = 2.5
"""What it takes to believe a text that Whisper would also have written for noise."""
ANSWER_EVIDENCE = 3.0
"""What a certain match with an expected answer adds."""

_STOCK_PHRASES = re.compile(
    r"you|so|(bye)+|(thankyou|thanks)(verymuch|somuch)?|谢谢(大家)?"
    r"|(ha)+h?|(a+h+)+|ow|[哈啊]+"  # What it writes for barks, sneezes and cries.
    r"|.*(forwatching|seeyounexttime|subscribe|subtitlesby|amaraorg|字幕|订阅|点赞|[谢感]谢(观看|收看)).*"
)
_VAD_WINDOW = 512


def voice_probability(audio: Audio) -> float:
    """What a session's VAD would have said, for a request that came without one."""
    from faster_whisper.vad import get_vad_model

    margins = (8 * _VAD_WINDOW, 4 * _VAD_WINDOW - len(audio) % _VAD_WINDOW)
    probabilities = get_vad_model()(np.pad(audio / np.abs(audio).max() / 2, margins))
    voiced = probabilities[probabilities > 0.5]
    return float(voiced.mean() if voiced.size else probabilities.max())


def speech_evidence(voice: float, opening: Opening, language_probability: float) -> float:
    """The log odds of speech: a logistic fit, rounded, of single words against noise that trips a VAD."""
    return (
        23 * voice
        + 3 * opening.word_log_probability
        - 9 * opening.no_speech_probability
        + 6 * language_probability
        - 10.5
    )


def is_suspect(text: str, request: Request) -> bool:
    """Whether `text` is a phrase from subtitles or a cry, or only repeats the model's prompt."""
    said = spelling_of(text)
    if _STOCK_PHRASES.fullmatch(said) or said in spelling_of(request.prompt + CHINESE_STYLE):
        return True
    for hotword in request.hotwords:
        said = said.replace(spelling_of(hotword), "")
    return not said
