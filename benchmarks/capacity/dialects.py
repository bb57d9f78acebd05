"""How to talk to each server. One object serves one call."""

import json
import uuid
from collections.abc import Iterator
from math import inf
from typing import Any, ClassVar

from auricle.speech.contract import THIS_SESSION, Frame

from ..protocols import encoded
from .scoring import Text
from .script import FRAME_S

Message = dict[str, Any]


class Refused(Exception):
    pass


class Dialect:
    path: ClassVar[str] = "/"
    rate: ClassVar[int] = 16_000
    any_pace: ClassVar[bool] = False
    """Whether audio sent all at once gets the same finals, which shows one caller's errors quickly."""

    def __init__(self, language: str) -> None:
        """Only the peers are told the language. Auricle keeps its default, and detects it."""
        self.language = language

    def greeting(self) -> Message | None:
        return None

    def frame(self, number: int, pcm: bytes) -> bytes | str:
        return pcm

    def read(self, message: Message, at_s: float) -> Iterator[Text]:
        """Raises Refused if the message is an error."""
        raise NotImplementedError


class Native(Dialect):
    path, any_pace = "/v1/sessions", True

    def greeting(self) -> Message:
        return {"type": "session.open", "contract": {"codec": "pcm_s16le", "sample_rate_hz": self.rate}}

    def frame(self, number: int, pcm: bytes) -> bytes:
        return Frame(THIS_SESSION, 0, number, 1000 * FRAME_S * number, 1000 * FRAME_S, pcm).encode()

    def read(self, message: Message, at_s: float) -> Iterator[Text]:
        match message["type"]:
            case "transcript.partial" | "transcript.early" | "transcript.final" as type if message["text"]:
                span = message["start_ms"] / 1000, message["end_ms"] / 1000
                yield Text(at_s, *span, " " + message["text"], final=type == "transcript.final")
            case "error" if message["fatal"]:
                raise Refused(message["message"])


class Realtime(Dialect):
    """Its deltas cannot be taken back, so it shows only settled words: fewer captions, and later."""

    path, rate, any_pace = "/v1/realtime", 24_000, True

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._spans: dict[str, list[float]] = {}

    def frame(self, number: int, pcm: bytes) -> str:
        return json.dumps({"type": "input_audio_buffer.append", "audio": encoded(pcm)})

    def read(self, message: Message, at_s: float) -> Iterator[Text]:
        match message["type"].rpartition(".")[2]:
            case "speech_started":
                self._spans[message["item_id"]] = [message["audio_start_ms"] / 1000, inf]
            case "speech_stopped":
                self._spans[message["item_id"]][1] = message["audio_end_ms"] / 1000
            case "delta" | "completed" as type if text := message.get("delta") or message.get("transcript"):
                start_s, end_s = self._spans[message["item_id"]]
                yield Text(at_s, start_s, end_s, " " + text, final=type == "completed")
            case "error":
                raise Refused(message["error"]["message"])


class WhisperLive(Dialect):
    """Each message repeats the last segments. A `completed` one is a final."""

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._seen: set[tuple[str, str, bool]] = set()

    def greeting(self) -> Message:
        options = {"uid": uuid.uuid4().hex, "language": self.language, "task": "transcribe", "model": None}
        # It commits a text that repeats more often than this. On a CPU, its default of 10 outlasts a pause.
        return options | {
            "use_vad": True,
            "audio_format": "int16",
            "same_output_threshold": 0,
        }

    def read(self, message: Message, at_s: float) -> Iterator[Text]:
        if message.get("status") in ("WAIT", "ERROR"):
            raise Refused(f"{message['status']}: {message['message']}")
        for segment in message.get("segments", ()):
            if (key := (segment["start"], segment["text"], segment["completed"])) not in self._seen:
                self._seen.add(key)
                yield Text(at_s, float(segment["start"]), float(segment["end"]), *key[1:])


class WhisperLiveKit(Dialect):
    """Each message repeats all the committed lines, which only grow. Each growth is a final."""

    path = "/asr"

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._committed, self._buffer, self._end_s = "", "", 0.0

    def read(self, message: Message, at_s: float) -> Iterator[Text]:
        if "error" in message:
            raise Refused(message["error"])
        lines = [line for line in message.get("lines", ()) if line["text"]]
        if new := "".join(line["text"] for line in lines)[len(self._committed) :]:
            end_s = sum(float(part) * 60**i for i, part in enumerate(lines[-1]["end"].split(":")[::-1]))
            yield Text(at_s, self._end_s, end_s, new, final=True)
            self._committed, self._end_s = self._committed + new, end_s
        if (buffer := message.get("buffer_transcription", "")) and buffer != self._buffer:
            yield Text(at_s, self._end_s, inf, buffer, final=False)
        self._buffer = buffer
