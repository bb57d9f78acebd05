"""One recording or transcript, from its file."""

import codecs
from pathlib import Path

import numpy as np

from ..audio.codecs import decode_samples
from ..audio.mismatch import container_of
from ..audio.normalizer import Normalizer
from ..contract import Contract
from ..files.reader import open_audio
from .clip import Clip, bad_clip, check_length
from .library import MAX_TEXT_CHARS

RAW = Contract(codec="pcm_s16le", sample_rate_hz=16_000)
MAX_RAW_BYTES = 5 << 20
MAX_RATE_HZ = 48_000


def read_raw(path: Path, text: str) -> Clip:
    pcm = _read(path, MAX_RAW_BYTES)
    if container := container_of(pcm):
        raise bad_clip(
            f"This is a {container} file, not raw PCM. Convert it to {RAW.describe()}, "
            "or put it in a clip library under its real extension."
        )
    return Clip(text, pcm, RAW.sample_rate_hz)


def read_encoded(path: Path, text: str) -> Clip:
    with open_audio(path) as audio:
        contract = audio.contract
        rate_hz = min(contract.sample_rate_hz, MAX_RATE_HZ)
        normalizer, stretches = Normalizer(contract.sample_rate_hz, rate_hz), []
        for start_ms, chunk in audio.chunks():
            check_length(start_ms)
            stretches.append(normalizer.push(decode_samples(chunk, contract)))
    if audio.damage:  # The transcript would tell of words that are not there.
        raise bad_clip(f"The file is damaged: {audio.damage[0]} Export it again.")
    return Clip.from_samples(text, np.concatenate([*stretches, normalizer.flush()]), rate_hz)


def read_transcript(path: Path) -> str:
    content = _read(path, 4 * MAX_TEXT_CHARS)
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = " ".join(content.decode("utf-16" if is_utf16 else "utf-8-sig").split())
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise bad_clip("The text is not UTF-8. Save it as UTF-8.")
    if not text:
        raise bad_clip("The transcript is empty. For a sound without words, describe it: [door bell].")
    return text


def _read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise bad_clip(f"The file cannot be opened: {error.strerror}.") from None
    if len(content) > limit:
        raise bad_clip(f"The file is larger than the limit of {limit} bytes.")
    return content
