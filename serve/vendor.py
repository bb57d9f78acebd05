"""What other vendors' protocols have in common."""

from contextlib import suppress

from ..speech.errors import AuricleError
from ..speech.profiles import Library, TranscriptionProfile


def profile_for_model(library: Library, model: str | None) -> str | None:
    """A profile's name selects it. Any other model, such as whisper-1 or nova-3, means the default."""
    with suppress(AuricleError):
        return library.find(TranscriptionProfile, model or "").name
    return None


def bare(word: str) -> str:
    """Without the punctuation around it, as their word lists have it."""
    return word.strip(".,;:!?\"'()…，。、；：！？“”‘’（）") or word
