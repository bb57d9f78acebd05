"""A file's finals as OpenAI's JSON bodies."""

import math
import zlib
from collections import Counter
from collections.abc import Collection
from typing import Any

from babel import Locale

from ...speech.engines.interface import word_confidence
from ...speech.events import Final
from ...speech.files.subtitles import Cue, cues
from ...speech.files.transcript import FileTranscript
from ...speech.text.words import join_texts
from ..vendor import bare


def json_response(finals: list[Final], transcript: FileTranscript) -> dict[str, Any]:
    spoken: Counter[str] = Counter()
    for final in finals:
        if final.language:
            spoken[final.language] += final.end_ms - final.start_ms
    return {
        "text": join_texts(final.text for final in finals),
        "languages": [{"code": code} for code, _ in spoken.most_common()],
        "usage": {"type": "duration", "seconds": math.ceil(transcript.duration_ms / 1000)},
    } | ({"damage": transcript.damage} if transcript.damage else {})


def verbose_response(
    finals: list[Final], transcript: FileTranscript, granularities: Collection[str]
) -> dict[str, Any]:
    body = json_response(finals, transcript)
    code = body["languages"][0]["code"] if body["languages"] else ""
    language = Locale("en").languages.get(code, code).lower()
    body |= {"task": "transcribe", "language": language, "duration": transcript.duration_ms / 1000}
    if "segment" in granularities:
        pieces = ((cue, final) for final in finals for cue in cues(final))
        body["segments"] = [_segment(number, *piece) for number, piece in enumerate(pieces)]
    if "word" in granularities:
        words = (word for final in finals for word in final.words or ())
        body["words"] = [
            {"word": bare(w.text), "start": w.start_ms / 1000, "end": w.end_ms / 1000} for w in words
        ]
    return body


def _segment(number: int, cue: Cue, final: Final) -> dict[str, Any]:
    encoded, confidence = cue.text.encode(), word_confidence(final.words) or final.confidence
    return {
        "id": number,
        "seek": final.start_ms // 10,
        "start": cue.start_ms / 1000,
        "end": cue.end_ms / 1000,
        "text": cue.text,
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": math.log(confidence) if confidence else None,
        "compression_ratio": len(encoded) / len(zlib.compress(encoded)),
        "no_speech_prob": None,
    }
