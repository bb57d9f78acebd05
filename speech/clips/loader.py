"""From the settings to a clip library, with every fault of its files named."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from ..errors import AuricleError
from ..models import explained, read_toml
from ..settings import Settings
from .clip import Clip, bad_clip
from .library import ClipLibrary, Manifest, folded
from .recordings import RAW, read_encoded, read_raw, read_transcript

MANIFEST = "clips.toml"
RAW_SUFFIXES = {".pcm", ".raw"}
AUDIO_SUFFIXES = RAW_SUFFIXES | {
    *(".aac", ".aif", ".aiff", ".amr", ".au", ".caf", ".flac", ".m4a", ".mka", ".mp3", ".mp4"),
    *(".oga", ".ogg", ".opus", ".wav", ".webm", ".wma"),
}
PREPARED_RATES_HZ = (8_000, 16_000, 24_000)  # Telephones, Agora and OpenAI.
MAX_CLIPS = 5_000
MAX_LIBRARY_MINUTES = 30
CUSTOM_AUDIO = "custom-audio"


@dataclass(frozen=True)
class Recording:
    path: Path
    clip: Clip
    raw: bool
    """No header vouches for its rate and channels."""


@dataclass
class Inventory:
    """What the settings name. Reading goes on past a fault, so that one run reports them all."""

    recordings: dict[str, Recording] = field(default_factory=dict)
    manifest: Manifest = field(default_factory=lambda: Manifest(version=1))
    errors: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        inventory = cls()
        if settings.clips:
            with inventory._noting(settings.clips):
                inventory._read_folder(settings.clips)
        path, text = settings.custom_audio_pcm_path, settings.custom_audio_transcript.strip()
        if path and text:
            inventory._read_custom_audio(path, text)
        elif path or (text and not settings.allow_demo_tone):
            inventory.errors.append("Set both CUSTOM_AUDIO_PCM_PATH and CUSTOM_AUDIO_TRANSCRIPT, or neither.")
        return inventory

    @classmethod
    def at(cls, path: Path, text: str) -> Self:
        """A library, or a raw file that says `text`."""
        inventory = cls()
        with inventory._noting(path):
            if path.is_dir():
                inventory._read_folder(path)
            else:
                inventory._read_custom_audio(path, text)
        return inventory

    def raise_errors(self) -> None:
        if self.errors:
            raise bad_clip("\n".join(self.errors))

    def _read_custom_audio(self, path: Path, text: str) -> None:
        with self._noting(path):
            self.recordings[CUSTOM_AUDIO] = Recording(path, read_raw(path, text), raw=True)

    def _read_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            raise bad_clip("This is not a folder.")
        files = _files_by_name(folder)
        sounds = {name: self._only(paths, AUDIO_SUFFIXES) for name, paths in files.items()}
        sounds = {name: path for name, path in sounds.items() if path}
        if not 0 < len(sounds) <= MAX_CLIPS:
            raise bad_clip(f"It has {len(sounds)} recordings, and a library takes 1 to {MAX_CLIPS}.")
        total_ms = 0.0
        for name, path in sounds.items():
            total_ms += self._read_clip(name, path, self._only(files[name], {".txt"}))
            if total_ms > 60_000 * MAX_LIBRARY_MINUTES:
                raise bad_clip(f"It holds more than {MAX_LIBRARY_MINUTES} minutes of audio.")
        for name, paths in files.items():
            if name not in sounds and len(paths) > 1 and self._only(paths, {".txt"}):
                other = next(path for path in paths if path.suffix.lower() != ".txt")
                self.errors.append(f"{other}: Recordings end in {', '.join(sorted(AUDIO_SUFFIXES))}.")
        if path := self._only(files.get(Path(MANIFEST).stem, []), {".toml"}):
            with explained("bad_clip", path.name):
                self.manifest = Manifest.model_validate(read_toml(path, "bad_clip"))
            missing = (name for name in self.manifest.clip_names if folded(name) not in sounds)
            self.errors += (f"{path}: There is no clip named {name!r}." for name in missing)

    def _read_clip(self, name: str, path: Path, transcript: Path | None) -> float:
        """Returns how many milliseconds of audio it has added."""
        if transcript is None:
            self.errors.append(f"{path}: Its transcript, {path.stem}.txt, is missing.")
            return 0
        with self._noting(transcript):
            text, raw = read_transcript(transcript), path.suffix.lower() in RAW_SUFFIXES
            with self._noting(path):
                clip = (read_raw if raw else read_encoded)(path, text)
                self.recordings[name] = Recording(path, clip, raw)
                return clip.duration_ms
        return 0

    def _only(self, paths: list[Path], suffixes: set[str]) -> Path | None:
        first, *others = [path for path in paths if path.suffix.lower() in suffixes] or [None]
        self.errors += (f"{other}: {first} has the same name. Keep one." for other in others)
        return first

    @contextmanager
    def _noting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except AuricleError as error:
            self.errors.append(f"{path}: {error}")


def load_library(settings: Settings) -> ClipLibrary:
    """Converts every clip now, so that no request has to."""
    inventory = Inventory.of(settings)
    inventory.raise_errors()
    clips = {name: recording.clip for name, recording in inventory.recordings.items()}
    manifest = inventory.manifest
    if settings.custom_audio_pcm_path:
        manifest = manifest.model_copy(update={"default": CUSTOM_AUDIO})
    elif settings.allow_demo_tone and not manifest.default:
        clips["demo-tone"], manifest = _demo_tone(), manifest.model_copy(update={"default": "demo-tone"})
    rates = {*PREPARED_RATES_HZ, settings.voice_rate_hz}
    for name, clip in clips.items():
        clips[name] = replace(clip, converted={rate: clip.pcm_at(rate) for rate in rates})
    return ClipLibrary(clips, manifest)


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    """A name is the path in the folder, without its extension. Hidden files are an operating system's."""
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if not path.is_dir() and not any(part.startswith(".") for part in relative.parts):
            files.setdefault(folded(relative.with_suffix("").as_posix()), []).append(path)
    return files


def _demo_tone() -> Clip:
    seconds = np.arange(RAW.sample_rate_hz) / RAW.sample_rate_hz
    tone = 0.2 * np.sin(2 * np.pi * 440 * seconds) * np.sin(np.pi * seconds)
    return Clip.from_samples("[demo tone]", tone.astype(np.float32), RAW.sample_rate_hz)
