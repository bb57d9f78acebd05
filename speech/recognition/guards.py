"""Telling speech from noise, for which models invent words.

No one sign will do: the VAD fires on dogs, and large-v3-turbo's no-speech probability is always near zero.
Each model family weighs its own signs, and these rules act on the log odds that it gives.
"""

import re
from dataclasses import replace

import numpy as np

from ..engines import Request
from ..engines.model import RATE_HZ
from ..text.spelling import spelling_of
from ..turns.silero import WINDOW_MS, voiced_spans

CERTAIN_VOICE = 0.92
"""Noise that trips the VAD stays well under this, so above it the model need not be asked."""
NO_VOICE = 0.3
ENOUGH_EVIDENCE = -5.0
"""Well under even odds, since a lost word costs more than a doubtful final, whose confidence is low."""
SUSPECT_EVIDENCE = 2.5
"""What it takes to believe a text that a model would also have written for noise."""
COURTESY_EVIDENCE = -2.5
"""The same for "thank you" and "bye", which callers say far more often than noise gets this far."""
ANSWER_EVIDENCE = 3.0
"""What a certain match with an expected answer adds."""
PROMPT_ECHO_LETTERS = 4
"""Less is in any prompt by chance, as 是 and "no" are."""

_COURTESIES = re.compile(r"(bye)+|(thankyou|thanks)(verymuch|somuch)?|谢谢")
_STOCK_PHRASES = re.compile(
    r"you|so|(谢谢大家)+"
    r"|(ha)+h?|(a+h+)+|ow|[哈啊]+"  # What it writes for barks, sneezes and cries.
    r"|.*(forwatching|seeyounexttime|(?<!un)subscribe(to(my|our|the)channel|formore)|(likeand|please)subscribe|subtitlesby|amaraorg|字幕[由组志制b]|点赞.*订阅|订阅.*(点赞|频道)|[谢感]谢(观看|收看)).*"
)
_VAD_WINDOW = WINDOW_MS * RATE_HZ // 1000
_VAD_LEAD_WINDOWS = 8


def with_voice(request: Request) -> Request:
    """Adds what a session's VAD would have said, to a request that came without it."""
    if request.voice_probability is not None or not request.audio.any():
        return request
    from faster_whisper.vad import get_vad_model

    audio = request.audio
    margins = (_VAD_LEAD_WINDOWS * _VAD_WINDOW, 4 * _VAD_WINDOW - len(audio) % _VAD_WINDOW)
    probabilities = get_vad_model()(np.pad(audio / np.abs(audio).max() / 2, margins)).ravel()
    voiced = probabilities[probabilities > 0.5]
    speech = voiced_spans(probabilities[_VAD_LEAD_WINDOWS:][: len(audio) // _VAD_WINDOW])
    voice = float(voiced.mean() if voiced.size else probabilities.max())
    return replace(request, voice_probability=voice, speech=speech)


def evidence_needed(text: str, request: Request) -> float:
    if is_suspect(text, request):
        return SUSPECT_EVIDENCE
    return COURTESY_EVIDENCE if _COURTESIES.fullmatch(spelling_of(text)) else ENOUGH_EVIDENCE


def is_suspect(text: str, request: Request) -> bool:
    """Whether `text` is a phrase from subtitles or a cry, or only repeats the prompt or the hotwords."""
    said = spelling_of(text)
    if _STOCK_PHRASES.fullmatch(said) or (
        len(said) >= PROMPT_ECHO_LETTERS and said in spelling_of(request.prompt)
    ):
        return True
    for hotword in request.hotwords:
        said = said.replace(spelling_of(hotword), "")
    return not said
