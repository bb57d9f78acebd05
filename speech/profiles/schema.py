"""The fields of a profile.

A profile's digest leaves out fields at their default, so adding a field keeps old digests valid.
It follows that a default must never change: ship a new profile version instead.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ..errors import AuricleError
from ..models import Model, explained

Eagerness = Literal["low", "medium", "high"]

DEFAULT_LANGUAGES = ("en", "zh")
METADATA = {"format", "kind", "name", "description"}


class Profile(Model):
    LABEL: ClassVar[str] = "profile"

    format: Literal[1] = 1
    kind: Any
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{0,60}-v[0-9]{1,6}(\+[0-9a-f]{12})?$")
    description: str = ""

    @property
    def digest(self) -> str:
        content = self.model_dump(mode="json", exclude=METADATA, exclude_defaults=True)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def to_toml(self) -> str:
        def spelt(value: Any) -> str:  # As in JSON, but for tables.
            if isinstance(value, dict):
                return "{" + ", ".join(f"{spelt(key)} = {spelt(each)}" for key, each in value.items()) + "}"
            return json.dumps(value, ensure_ascii=False)

        fields = self.model_dump(mode="json", exclude_none=True)
        return "".join(f"{name} = {spelt(value)}\n" for name, value in fields.items())

    def derive(self, changes: Mapping[str, Any]) -> Self:
        """A changed copy that is named by its content, so no setting goes unrecorded."""
        if fixed := METADATA & changes.keys():
            raise AuricleError("bad_profile", f"A session cannot change a profile's {min(fixed)}.")
        with explained("bad_profile", self.name):
            derived = self.model_validate(self.model_dump() | dict(changes))
        if derived == self:
            return self
        return derived.model_copy(update={"name": f"{self.name.partition('+')[0]}+{derived.digest[:12]}"})


class VadProfile(Profile):
    LABEL = "VAD profile"

    kind: Literal["vad"] = "vad"
    mode: Literal["server", "manual"] = "server"
    weights: Literal["faster-whisper", "silero-vad"] = "faster-whisper"
    weights_sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    """None pins the file that Auricle was tuned with."""
    threshold: float = Field(default=0.5, gt=0, le=1)
    hysteresis: float = Field(default=0.25, ge=0, lt=1)
    """Speech that has started lasts until its probability falls this far below the threshold."""
    restore_bass: bool = False
    """The VAD, and only the VAD, hears again what a telephone line cuts off below 300 Hz."""
    lead_in_ms: int = Field(default=0, ge=0, le=2_000)
    """How far the start of a turn may be traced back through faint signs of speech."""
    prefix_padding_ms: int = Field(default=400, ge=0, le=5_000)
    min_speech_ms: int = Field(default=64, ge=0, le=2_000)
    pause_ms: int = Field(default=192, ge=0, le=2_000)
    """After this much silence the early transcript starts. A turn's audio includes as much."""
    silence_ms: int = Field(default=500, ge=0, le=10_000)
    eagerness: Eagerness | None = None
    """If set, the early transcript decides the wait: short after a complete sentence, long otherwise."""
    turn_model: Literal["words", "smart-turn"] = "words"
    """What judges that, if `eagerness` is set."""
    max_segment_ms: int = Field(default=28_000, ge=3_000, le=120_000)
    idle_timeout_ms: int = Field(default=1_000, ge=100, le=60_000)

    @property
    def judges_audio(self) -> bool:
        return self.eagerness is not None and self.turn_model == "smart-turn"


class TranscriptionProfile(Profile):
    LABEL = "transcription profile"

    kind: Literal["transcription"] = "transcription"
    model: str | None = Field(default=None, max_length=100)
    """One of the names in the server's `models`. None is its default model."""
    languages: tuple[Annotated[str, StringConstraints(to_lower=True, max_length=20)], ...] = Field(
        default=DEFAULT_LANGUAGES, max_length=100
    )
    chinese_script: Literal["simplified", "traditional"] = "simplified"
    prompt: str = Field(default="", max_length=4_000)
    hotwords: tuple[Annotated[str, StringConstraints(max_length=100)], ...] = Field(
        default=(), max_length=200
    )
    beam_size: int | None = Field(default=None, ge=1, le=8)
    word_timestamps: bool = True
    partials: bool = True
    first_partial_ms: int = Field(default=400, ge=100, le=10_000)
    partial_interval_ms: int = Field(default=600, ge=200, le=10_000)
    early: bool = True
    final_timeout_ms: int = Field(default=30_000, ge=100, le=300_000)
    max_missing_ms: int = Field(default=1_000, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _accept_one_language(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(fields.get("languages"), str):
            return fields | {"languages": [fields["languages"]]}
        return fields


def _language_settings(tags: Iterable[str]) -> dict[str, Any]:
    """The profile fields for tags as people write them: `en`, `en-US`, `zh_TW`, `en,zh` or `auto`."""
    parts = [re.split("[-_]", tag) for text in tags for tag in text.lower().replace(",", " ").split()]
    if not parts:
        return {}
    codes = dict.fromkeys(code for code, *_ in parts)
    settings: dict[str, Any] = {"languages": [] if "auto" in codes else list(codes)}
    if any(code == "zh" and {"hant", "tw", "hk", "mo"} & set(rest[:1]) for code, *rest in parts):
        settings["chinese_script"] = "traditional"
    return settings


def transcription_changes(
    languages: Iterable[str | None] | None, prompt: str | None, hotwords: Iterable[str] | None
) -> dict[str, Any]:
    """The profile fields for the options that every interface has. What is not given is left as it is."""
    given = {"prompt": prompt, "hotwords": list(hotwords or ())}
    return _language_settings(filter(None, languages or ())) | {name: v for name, v in given.items() if v}
