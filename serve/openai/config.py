"""A Realtime session's settings, in the current and the beta shape, and what they mean for our profiles."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ...speech.contract import AudioFormat
from ...speech.errors import AuricleError
from ...speech.messages import Configure
from ...speech.models import explained
from ...speech.profiles import Library, VadProfile, transcription_changes
from ...speech.profiles.choice import SERVER_DEFAULT
from ...speech.profiles.schema import DEFAULT_LANGUAGES
from ..transport import Foreign
from ..vendor import profile_for_model

FORMATS = {
    "audio/pcm": AudioFormat(codec="pcm_s16le", sample_rate_hz=24_000),
    "audio/pcmu": AudioFormat(codec="mulaw", sample_rate_hz=8_000),
    "audio/pcma": AudioFormat(codec="alaw", sample_rate_hz=8_000),
}
BETA_FORMATS = {"pcm16": "audio/pcm", "g711_ulaw": "audio/pcmu", "g711_alaw": "audio/pcma"}
BETA_NAMES = {
    "input_audio_transcription": "transcription",
    "turn_detection": "turn_detection",
    "input_audio_noise_reduction": "noise_reduction",
}
MODELS_WITHOUT_VAD = ("gpt-live-transcribe", "gpt-realtime-whisper")


class Format(Foreign):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int | None = None

    @model_validator(mode="after")
    def _check_rate(self) -> Self:
        if self.rate not in (None, rate := FORMATS[self.type].sample_rate_hz):
            raise ValueError(f"the rate of {self.type} is {rate}, not {self.rate}")
        return self


class Transcription(Foreign):
    model: str | None = None
    language: str | None = None
    languages: list[str] | None = None
    prompt: str | None = None
    keywords: list[str] | None = None


class TurnDetection(Foreign):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    threshold: float | None = None
    prefix_padding_ms: int | None = None
    silence_duration_ms: int | None = None
    eagerness: Literal["low", "medium", "high", "auto"] | None = None

    @property
    def vad_changes(self) -> dict[str, Any]:
        if self.type == "semantic_vad":
            return {"eagerness": self.eagerness if self.eagerness not in (None, "auto") else "medium"}
        changes = {
            "threshold": self.threshold,
            "prefix_padding_ms": self.prefix_padding_ms,
            "silence_ms": self.silence_duration_ms,
        }
        return {name: value for name, value in changes.items() if value is not None}


class NoiseReduction(Foreign):
    type: Literal["near_field", "far_field"] = "near_field"


class Input(Foreign):
    """What the client has set so far."""

    format: Format = Field(default_factory=Format)
    transcription: Transcription | None = None
    turn_detection: TurnDetection | None = None
    noise_reduction: NoiseReduction | None = None

    @property
    def detection(self) -> TurnDetection | None:
        """None under manual commits. Clients of the models without a VAD commit without saying so."""
        model = (self.transcription and self.transcription.model) or ""
        if "turn_detection" in self.model_fields_set or model.startswith(MODELS_WITHOUT_VAD):
            return self.turn_detection
        return TurnDetection()

    @property
    def as_given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def updated(self, session: Any) -> Self:
        """With the fields of a `session` object in either shape. Those left out keep their value."""
        fields = self.as_given
        for name, change in _input_fields(session).items():
            mergeable = name != "format" and isinstance(change, dict) and fields.get(name)
            if mergeable and change.keys() & {"language", "languages"}:  # Either one replaces both.
                change = {"language": None, "languages": None} | change
            fields[name] = fields[name] | change if mergeable else change
        with explained("invalid_value", "session"):
            return self.model_validate(fields)

    def to_configure(self, library: Library) -> Configure:
        audio, wanted = FORMATS[self.format.type], self.transcription or Transcription()
        far_field = self.noise_reduction and self.noise_reduction.type == "far_field"
        vad = "manual-v1" if self.detection is None else "far-field-v1" if far_field else None
        profile = profile_for_model(library, wanted.model)
        changes = transcription_changes(
            [wanted.language, *(wanted.languages or ())], wanted.prompt, wanted.keywords
        )
        if library.pair(None, profile, audio.sample_rate_hz).transcription.languages == DEFAULT_LANGUAGES:
            changes.setdefault("languages", [])  # In this protocol, no language means any.
        vad_changes = {"mode": "server"} | self.detection.vad_changes if self.detection else {}
        if "eagerness" in vad_changes and not far_field:  # A room's echo needs its longer pause.
            vad_changes["pause_ms"] = library.find(VadProfile, "semantic-v1").pause_ms
        return Configure(
            audio=audio,
            vad_profile=vad or SERVER_DEFAULT,
            vad=vad_changes,
            transcription_profile=profile or SERVER_DEFAULT,
            transcription=changes | {"word_timestamps": False},  # The protocol has no place for them.
        )

    def describe(self, vad: VadProfile, *, beta: bool) -> dict[str, Any]:
        """The `session` object, with the values in force."""
        detection = self.detection and {"type": self.detection.type}
        if detection and vad.eagerness:
            detection["eagerness"] = vad.eagerness
        elif detection:
            detection |= vad.model_dump(include={"threshold", "prefix_padding_ms"})
            detection |= {"silence_duration_ms": vad.silence_ms}
        fields = self.model_dump(exclude_none=True) | {"turn_detection": detection}
        session = {"object": "realtime.transcription_session", "include": None}
        if beta:
            (format,) = (name for name, type in BETA_FORMATS.items() if type == self.format.type)
            return (
                session
                | {"input_audio_format": format}
                | {old: fields.get(new) for old, new in BETA_NAMES.items()}
            )
        fields |= {"format": {"type": self.format.type, "rate": FORMATS[self.format.type].sample_rate_hz}}
        return session | {
            "type": "transcription",
            "audio": {"input": dict.fromkeys(BETA_NAMES.values()) | fields},
        }


def _input_fields(session: Any) -> dict[str, Any]:
    match session:
        case {"type": kind} if kind != "transcription":
            raise AuricleError("invalid_value", "Only sessions of type transcription are served.")
        case {"audio": {"input": dict(fields)}}:
            return fields
        case {"input_audio_format": format} if str(format) not in BETA_FORMATS:
            raise AuricleError("invalid_value", f"input_audio_format is one of {', '.join(BETA_FORMATS)}.")
        case dict():
            fields = {new: session[old] for old, new in BETA_NAMES.items() if old in session}
            if "input_audio_format" in session:
                fields["format"] = {"type": BETA_FORMATS[session["input_audio_format"]]}
            return fields
    raise AuricleError("missing_required_parameter", "session must be an object.")
