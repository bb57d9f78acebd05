"""What other vendors' protocols have in common."""

from collections.abc import Mapping
from contextlib import suppress

from ..speech.errors import AuricleError
from ..speech.messages import Expect
from ..speech.models import explained
from ..speech.profiles import Library, TranscriptionProfile


def profile_for_model(library: Library, model: str | None) -> str | None:
    """A profile's name selects it. Any other model, such as whisper-1 or nova-3, means the default."""
    with suppress(AuricleError):
        return library.find(TranscriptionProfile, model or "").name
    return None


def first_expectation(parameters: Mapping[str, str], code: str) -> Expect | None:
    """That of a stream's first turn, from `expect`, `expect_length`, `expect_card` and `expect_words`."""
    given = {name: text for name in ("length", "card") if (text := parameters.get(f"expect_{name}"))}
    kind, words = parameters.get("expect") or None, comma_list(parameters.get("expect_words", ""))
    if not (kind or given or words):
        return None
    with explained(code, "expect"):
        return Expect.model_validate(given | {"kind": kind, "words": words})


def comma_list(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def bare(word: str) -> str:
    """Without the punctuation around it, as their word lists have it."""
    return word.strip(".,;:!?\"'()…，。、；：！？“”‘’（）") or word
