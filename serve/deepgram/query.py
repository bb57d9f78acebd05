"""The query string of a live request, and the session that it asks for."""

from typing import Literal, Self

from pydantic import Field
from starlette.datastructures import QueryParams

from ...speech.contract import Codec, Contract
from ...speech.errors import AuricleError
from ...speech.messages import DEFAULT_TRACK, Open
from ...speech.models import explained
from ...speech.profiles import Library, transcription_changes
from ..transport import Foreign
from ..vendor import profile_for_model

CODECS: dict[str | None, Codec] = {
    "linear16": "pcm_s16le",
    "linear32": "pcm_f32le",
    "mulaw": "mulaw",
    "alaw": "alaw",
    "opus": "opus",
}
# Clients ask for 10 or 25 ms. Whisper would then get single words, without the context that it needs.
MIN_SILENCE_MS = 300


class Query(Foreign):
    model: str | None = None
    language: str | None = None
    encoding: Literal["linear16", "linear32", "mulaw", "alaw", "opus", "ogg-opus", "flac"] | None = None
    sample_rate: int | None = None
    channels: int = Field(default=1, ge=1, le=2)
    multichannel: bool = False
    interim_results: bool = False
    endpointing: int | bool = Field(default=True, union_mode="left_to_right")
    vad_events: bool = False
    utterance_end_ms: int | None = Field(default=None, ge=0)
    keyterm: list[str]
    keywords: list[str]
    redact: Literal["false"] | None = None  # Ignoring it would hand over what the client wants hidden.

    @classmethod
    def read(cls, parameters: QueryParams) -> Self:
        lists = {name: parameters.getlist(name) for name in ("keyterm", "keywords")}
        with explained("INVALID_QUERY_PARAMETER"):
            return cls.model_validate(
                {name: v for name, v in parameters.items() if v not in ("", "None")} | lists
            )

    @property
    def is_raw(self) -> bool:
        return self.encoding in CODECS

    @property
    def vad_changes(self) -> dict[str, int]:
        return (
            {}
            if isinstance(self.endpointing, bool)
            else {"silence_ms": max(self.endpointing, MIN_SILENCE_MS)}
        )

    def to_open(self, library: Library) -> Open:
        """A container's header replaces the audio format given here."""
        if self.is_raw and self.encoding != "opus" and self.sample_rate is None:
            raise AuricleError("INVALID_QUERY_PARAMETER", f"encoding={self.encoding} needs a sample_rate.")
        split = self.multichannel and (self.channels == 2 or not self.is_raw)
        hotwords = [*self.keyterm, *(keyword.partition(":")[0] for keyword in self.keywords)]
        changes = transcription_changes(
            ["auto" if self.language == "multi" else self.language], None, hotwords
        )
        with explained("INVALID_QUERY_PARAMETER"):
            return Open(
                contract=Contract(
                    codec=CODECS.get(self.encoding, "pcm_f32le"),
                    sample_rate_hz=self.sample_rate or 48_000,
                    channels=2 if split or self.channels == 2 else 1,
                    frame_duration_ms=100,
                    transcription_profile=profile_for_model(library, self.model),
                ),
                vad=self.vad_changes,
                transcription=changes | ({} if self.interim_results else {"partials": False}),
                tracks=("0", "1") if split else (DEFAULT_TRACK,),
                split_channels=split,
            )
