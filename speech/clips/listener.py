"""What a recognizer can tell about a clip: what it says, and when."""

import hashlib
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import TypeAdapter

from ..audio.normalizer import level
from ..engines import Audio, Capabilities, Request, Transcript, Word
from ..engines.interface import shifted, word_confidence
from ..text.spelling import HAN
from ..text.words import join_texts
from .clip import Clip
from .wording import language_of

QUIET_MS = 200
_WORDS = TypeAdapter(tuple[Word, ...])
_UNIT = re.compile(rf"\W*(?:[{HAN}]|[^\s{HAN}]+)[^\w\s]*\s*")


@dataclass(frozen=True)
class Listener:
    transcribe: Callable[[Request], Awaitable[Transcript]]
    capabilities: Capabilities

    async def hear(self, clip: Clip) -> Transcript:
        """The recognizer is not shown the clip's text, which it would tend to repeat."""
        heard = [await self._hear(window, clip) for window in self._windows(clip)]
        confidences = [word_confidence(each.words) or each.confidence for each in heard]
        known = [each for each in confidences if each is not None]
        text = join_texts(each.text for each in heard)
        return Transcript(text, confidence=fmean(known) if known else None)

    async def align(self, clip: Clip) -> tuple[Word, ...] | None:
        if not (self.capabilities.alignment and clip.is_speech):
            return None
        windows, texts = self._windows(clip), [clip.text]
        if len(windows) > 1:
            texts = _divide(clip.text, [(await self._hear(window, clip)).text for window in windows])
        words: tuple[Word, ...] = ()
        start_ms = 0.0
        for window, text in zip(windows, texts, strict=True):
            if text:
                timed = await self.transcribe(Request(window, known_text=text, word_timestamps=True))
                if not timed.words:
                    return None
                words += shifted(timed.words, start_ms)
            start_ms += 1000 * len(window) / self.capabilities.sample_rate_hz
        return words

    async def _hear(self, window: Audio, clip: Clip) -> Transcript:
        # Other scripts are left to detection, and so is a text of digits alone.
        is_english = clip.text.isascii() and any(map(str.isalpha, clip.text))
        languages = ("zh",) if language_of(clip.text) == "zh" else ("en",) if is_english else ()
        return await self.transcribe(
            Request(
                window,
                languages=languages,
                word_timestamps=self.capabilities.word_timestamps,
                voice_probability=1.0,
            )
        )

    def _windows(self, clip: Clip) -> list[Audio]:
        """Cut where it is quietest in the last third of what the engine takes at once."""
        rate_hz = self.capabilities.sample_rate_hz
        size, step = (ms * rate_hz // 1000 for ms in (self.capabilities.max_audio_ms, QUIET_MS))
        rest, windows = level(clip.samples_at(rate_hz)), []
        while len(rest) > size:
            cuts = range(2 * size // 3, size - step, step // 4)
            cut = min(cuts, key=lambda at: float(np.std(rest[at : at + step]))) + step // 2
            windows.append(rest[:cut])
            rest = rest[cut:]
        return [*windows, rest]


async def cached_words(clip: Clip, listener: Listener, folder: Path, model: str) -> tuple[Word, ...] | None:
    """Aligns a clip once for each audio, text and model."""
    key = hashlib.sha256(f"{model}\n{clip.rate_hz}\n{clip.text}\n".encode() + clip.pcm).hexdigest()
    path = folder / f"{key}.json"
    with suppress(OSError, ValueError):  # A file that is missing or torn is made again.
        return _WORDS.validate_json(path.read_bytes())
    if words := await listener.align(clip):
        with suppress(OSError):  # A read-only cache costs time at the next start, and nothing else.
            folder.mkdir(parents=True, exist_ok=True)  # noqa: ASYNC240
            path.write_bytes(_WORDS.dump_json(words))
    return words


def _divide(text: str, heard: list[str]) -> list[str]:
    """Cuts `text` where the windows end, by matching it with what was heard in each."""
    units, windows = _UNIT.findall(text), [_UNIT.findall(each) for each in heard]

    def keys(units: list[str]) -> list[str]:
        return [re.sub(r"\W", "", unit).casefold() for unit in units]

    all_heard = [unit for window in windows for unit in window]
    edits = SequenceMatcher(None, keys(all_heard), keys(units), autojunk=False).get_opcodes()
    heard_at, text_at = [0, *(edit[2] for edit in edits)], [0, *(edit[4] for edit in edits)]
    cuts = np.interp(np.cumsum([len(window) for window in windows[:-1]]), heard_at, text_at).round()
    return ["".join(units[int(start) : int(end)]).strip() for start, end in pairwise([0, *cuts, len(units)])]
