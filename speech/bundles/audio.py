"""A bundle's audio as the engine heard it, on the timeline of its events."""

import wave
from pathlib import Path

import numpy as np
import soxr

from ..clips.clip import to_pcm
from ..contract import NARROWBAND_HZ
from ..engines import Audio
from ..errors import AuricleError
from .archive import Bundle, damage_explained
from .replay import inputs_of, start_of

MAX_SILENCE_MS = 3_600_000


@damage_explained()
def export_audio(bundle: Bundle, target: Path, track: int) -> None:
    """Writes a mono WAV file. What never arrived is silence.

    A call at 8 kHz stays so, since the rate chooses the VAD profile when the file is evaluated.
    """
    start = start_of(bundle)
    session, heard_hz = start.session(), start.engine.sample_rate_hz
    rate_hz = NARROWBAND_HZ if start.request.contract.sample_rate_hz == NARROWBAND_HZ else heard_hz
    resampler = soxr.ResampleStream(heard_hz, rate_hz, 1)
    written = 0  # At the engine's rate.
    if not bundle.first.has_audio:
        raise AuricleError("no_audio", "Its audio was not kept.")
    if track >= len(session.tracks):
        raise AuricleError("unknown_track", f"The session has no track {track}.")

    def write(start_ms: int, windows: Audio, _scores: list[float]) -> None:
        nonlocal written
        gap = max(min(start_ms * heard_hz // 1000 - written, MAX_SILENCE_MS * heard_hz // 1000), 0)
        written += len(audio := np.pad(windows.ravel(), (gap, 0)))
        wav.writeframesraw(to_pcm(resampler.resample_chunk(audio)))

    session.tracks[track].detector.on_scored = write
    try:
        with target.open("xb") as file, wave.open(file, "wb") as wav:
            wav.setparams((1, 2, rate_hz, 0, "NONE", ""))
            for part in bundle.parts():
                for at, input in inputs_of(part):
                    session.handle(input, at)
            wav.writeframesraw(to_pcm(resampler.resample_chunk(np.zeros(0, np.float32), last=True)))
    except OSError as error:
        raise AuricleError("bad_settings", f"{target} cannot be written: {error.strerror}.") from None
