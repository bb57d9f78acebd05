"""A bundle's audio as the engine heard it, on the timeline of its events."""

import wave
from pathlib import Path

from ..clips.clip import to_pcm
from ..engines import Audio
from ..errors import AuricleError
from .archive import Bundle, damage_explained
from .replay import inputs_of, start_of

MAX_SILENCE_MS = 3_600_000


@damage_explained()
def export_audio(bundle: Bundle, target: Path, track: int) -> None:
    """Writes a mono WAV file. What never arrived is silence."""
    start = start_of(bundle)
    session, rate_hz = start.session(), start.engine.sample_rate_hz
    if not bundle.first.has_audio:
        raise AuricleError("no_audio", "Its audio was not kept.")
    if track >= len(session.tracks):
        raise AuricleError("unknown_track", f"The session has no track {track}.")

    def write(start_ms: int, windows: Audio, _scores: list[float]) -> None:
        gap = min(start_ms * rate_hz // 1000 - wav.getnframes(), MAX_SILENCE_MS * rate_hz // 1000)
        wav.writeframesraw(bytes(2 * max(gap, 0)) + to_pcm(windows.ravel()))

    session.tracks[track].detector.on_scored = write
    try:
        with target.open("xb") as file, wave.open(file, "wb") as wav:
            wav.setparams((1, 2, rate_hz, 0, "NONE", ""))
            for part in bundle.parts():
                for at, input in inputs_of(part):
                    session.handle(input, at)
    except OSError as error:
        raise AuricleError("bad_settings", f"{target} cannot be written: {error.strerror}.") from None
