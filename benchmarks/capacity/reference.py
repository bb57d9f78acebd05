"""What faster-whisper, with its defaults, makes of the whole clips."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version

from auricle.speech.engines.models import ct2_folder, full_name, source_digest
from auricle.speech.settings import Settings

from ..corpus import Clip
from ..engines import faster_whisper


def reference_transcripts(clips: Sequence[Clip], model: str) -> dict[str, str]:
    """By clip id. They take a second each, so they are cached."""
    cache_dir = Settings().cache_dir
    weights = source_digest(ct2_folder(full_name(model), cache_dir))[:16]
    folder = cache_dir / "peers" / f"faster-whisper-{version('faster-whisper')}" / weights
    folder.mkdir(parents=True, exist_ok=True)
    load = cache(lambda: faster_whisper(model, cache_dir, len(os.sched_getaffinity(0))))
    transcripts = {}
    for clip in clips:
        if not (file := folder / hashlib.sha256(clip.audio().tobytes()).hexdigest()).exists():
            file.write_text(load()(clip.audio(), clip.language or "en"), encoding="utf-8")
        transcripts[clip.id] = file.read_text(encoding="utf-8")
    return transcripts
