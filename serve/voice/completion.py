"""A reply in the shapes of OpenAI's chat completions."""

import base64
import io
import json
import time
import wave
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from uuid import uuid4

from ...speech.clips.speech import SAMPLE_BYTES, Speech, duration_ms
from ...speech.engines.interface import shifted
from ...speech.text.words import separator_after

NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
DONE = "data: [DONE]\n\n"


class Completion:
    """With `accumulated`, the client joins the deltas, as OpenAI's SDK does: strings by concatenation and
    lists by index. Agora reads each delta by itself."""

    def __init__(self, model: str, rate_hz: int, *, accumulated: bool) -> None:
        self._rate_hz = rate_hz
        self._accumulated = accumulated
        self._head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": model}
        self._audio_id = f"audio_{uuid4().hex}"
        self._started = False
        self._transcript = ""
        self._words: list[dict[str, Any]] = []
        self._size = 0

    def add(self, piece: Speech) -> dict[str, Any]:
        """Returns what the piece adds to the transcript and the words."""
        text = piece.text and separator_after(self._transcript) + piece.text
        words = [
            {"text": w.text, "start_ts": w.start_ms, "end_ts": w.end_ms, "duration": w.end_ms - w.start_ms}
            for w in shifted(piece.words or (), duration_ms(self._size, self._rate_hz))
        ]
        if self._accumulated:
            words = [word | {"index": index} for index, word in enumerate(words, len(self._words))]
        self._transcript += text
        self._words += words
        self._size += len(piece.pcm)
        return {name: value for name, value in (("transcript", text), ("words", words)) if value}

    def audio_event(self, **audio: Any) -> str:
        first, self._started = not self._started, True
        if first or not self._accumulated:
            audio = {"id": self._audio_id} | audio
        return self._delta_event({"role": "assistant", "audio": audio} if first else {"audio": audio})

    def data_event(self, pcm: bytes) -> str:
        before, after = self._around_data
        return f"{before}{base64.b64encode(pcm).decode()}{after}"

    @cached_property
    def _around_data(self) -> tuple[str, str]:
        """The same for every chunk, since a transcript has opened the reply."""
        before, _, after = self.audio_event(data="DATA").rpartition("DATA")
        return before, after

    def closing_events(self, *, usage: bool) -> Iterator[str]:
        if not self._started:
            yield self.audio_event(transcript="", data="")
        if self._accumulated:
            yield self.audio_event(expires_at=self._head["created"])
        yield self._delta_event({}, "stop")
        if usage:
            yield self._chunk_event(choices=[], usage=NO_USAGE)

    def whole(self, pcm: bytes, *, as_wav: bool) -> dict[str, Any]:
        audio = {
            "id": self._audio_id,
            "expires_at": self._head["created"],  # Nothing is kept for a later request to refer to.
            "transcript": self._transcript,
            "data": base64.b64encode(_wav(pcm, self._rate_hz) if as_wav else pcm).decode(),
        } | ({"words": self._words} if self._words else {})
        message = {"role": "assistant", "content": None, "audio": audio}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return self._head | {"object": "chat.completion", "choices": choices, "usage": NO_USAGE}

    def _delta_event(self, delta: dict[str, Any], finish_reason: str | None = None) -> str:
        return self._chunk_event(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk_event(self, **fields: Any) -> str:
        return event(self._head | {"object": "chat.completion.chunk"} | fields)


def event(content: dict[str, Any]) -> str:
    return f"data: {json.dumps(content, ensure_ascii=False)}\n\n"


def _wav(pcm: bytes, rate_hz: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, SAMPLE_BYTES, rate_hz, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()
