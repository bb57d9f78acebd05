"""The recordings that a voice has, and the ways to pick one."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle
from typing import Literal

from pydantic import Field, field_validator

from ..engines import Word
from ..errors import AuricleError
from ..models import Model
from .clip import Clip
from .splice import pause, splice
from .wording import Words, language_of, spell_numbers, spoken_words

MAX_TEXT_CHARS = 5_000
MAX_SPLICED_WORDS = 200
PAUSE_MS = 150
_CLAUSE_END = re.compile(r"(?<=[,.;:!?])\s+|(?<=[，。；：！？、])")


class Rule(Model):
    phrases: tuple[str, ...] = Field(min_length=1)
    clip: str

    @field_validator("phrases")
    @classmethod
    def _have_words(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(spoken_words, phrases)):
            raise ValueError("a phrase without words would match everything")
        return phrases


class Manifest(Model):
    """A library's clips.toml. It is a stored format: a change of meaning needs a new version."""

    version: Literal[1]
    default: str | None = None
    fallback: str | None = None
    fillers: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()

    @property
    def clip_names(self) -> list[str]:
        names = (self.default, self.fallback, *self.fillers, *(rule.clip for rule in self.rules))
        return [name for name in names if name is not None]


class ClipLibrary(Mapping[str, Clip]):
    """Clips by name, in any letter case."""

    def __init__(self, clips: Mapping[str, Clip], manifest: Manifest) -> None:
        self._clips = {folded(name): clip for name, clip in clips.items()}
        self._manifest = manifest
        self._names_by_words = {spoken_words(clip.text): name for name, clip in reversed(self._clips.items())}
        self._names_by_words.pop((), None)
        self._rules = [(_spaced(phrase), rule.clip) for rule in manifest.rules for phrase in rule.phrases]
        self._fillers = cycle(manifest.fillers)

    def __getitem__(self, name: str) -> Clip:
        return self._clips[folded(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._clips)

    def __len__(self) -> int:
        return len(self._clips)

    @property
    def default(self) -> Clip | None:
        return self.get(self._manifest.default or "")

    @property
    def fallback(self) -> Clip | None:
        return self.get(self._manifest.fallback or "")

    def next_filler(self) -> Clip | None:
        return self.get(next(self._fillers, ""))

    def set_words(self, name: str, words: tuple[Word, ...] | None) -> None:
        self._clips[folded(name)] = replace(self[name], words=words)

    def answer(self, text: str) -> Clip | None:
        """The clip of the first rule that has a phrase in `text`."""
        said = _spaced(text[-MAX_TEXT_CHARS:]) if self._rules else ""
        return next((self[name] for phrase, name in self._rules if phrase in said), None)

    def say(self, text: str) -> Clip:
        """The clip that says `text`, or else a splice of the fewest that do. Numbers are read out."""
        if len(text) <= MAX_TEXT_CHARS:
            if name := self._names_by_words.get(spoken_words(text)):
                return self[name]
            for language in dict.fromkeys((language_of(text), "zh")):  # Bare digits may be either.
                spelled = spell_numbers(" ".join(text.split()), language)
                if parts := self._parts_of(spelled):
                    return replace(splice(parts), text=spelled)
        raise AuricleError("no_clip", f"No clips in the library say {text!r:.200}.")

    def _parts_of(self, text: str) -> list[Clip] | None:
        words: Words = ()
        clause_starts = set()
        for clause in _CLAUSE_END.split(text):
            clause_starts.add(len(words))
            words += spoken_words(clause)
        if len(words) > MAX_SPLICED_WORDS:
            return None
        fewest: dict[int, list[Clip]] = {0: []}  # By how many of the words they say.
        gap = pause(PAUSE_MS)
        for end in range(1, len(words) + 1):
            ways = [
                [*parts, *([gap] if start and start in clause_starts else []), self[name]]
                for start, parts in fewest.items()
                if (name := self._names_by_words.get(words[start:end]))
            ]
            if ways:
                fewest[end] = min(ways, key=len)
        return fewest.get(len(words))


def folded(name: str) -> str:
    """File systems differ in letter case, and in how they store accents."""
    return unicodedata.normalize("NFC", name).casefold()


def _spaced(text: str) -> str:
    return f" {' '.join(spoken_words(text))} "
