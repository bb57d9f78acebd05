"""How to turn a recording into a transcript, in a form that another process can follow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..messages import Open
from ..profiles import Library
from ..scheduling.workers import Workers
from .reader import AudioFile, open_audio
from .session import run_session
from .transcript import FileTranscript, Format


@dataclass(frozen=True)
class Recipe:
    library: Library
    vad_profile: str | None
    transcription_profile: str | None
    changes: dict[str, Any]
    format: Format

    def stream(
        self, audio: AudioFile, chunks: Iterable[tuple[float, bytes]], name: str, engine: Workers
    ) -> Iterator[str]:
        """The transcript in parts, as they are ready. Afterwards `audio.damage` is complete."""
        profiles = {"vad_profile": self.vad_profile, "transcription_profile": self.transcription_profile}
        changes = self.changes | ({"word_timestamps": False} if self.format == "text" else {})
        request = Open(contract=audio.contract.model_copy(update=profiles), transcription=changes)
        transcript = FileTranscript(audio.damage)
        events = run_session(chunks, request, self.library, engine)
        return transcript.render(transcript.finals(events), self.format, name)

    def whole(self, file: tuple[str, Path], engine: Workers) -> tuple[list[str], list[str]]:
        """The parts and the damage of a file, which is given as its name and its path."""
        name, path = file
        with open_audio(path) as audio:
            return list(self.stream(audio, audio.chunks(), name, engine)), audio.damage
