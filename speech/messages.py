"""What a client says to a session, besides audio."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, TypeAdapter, model_validator

from .contract import MAX_CAPTURE_MS, AudioFormat, Contract
from .engines import Expectation
from .errors import AuricleError
from .events import PlaybackState
from .models import Model, explained

DEFAULT_TRACK = "main"  # Any other name also labels the track's speaker.
MAX_TRACKS = 8
MAX_CURSOR = 2**53
MAX_DIGITS = 40
TrackName = Annotated[str, StringConstraints(pattern=r"^[\w.-]{1,40}$")]


class Open(Model):
    type: Literal["session.open"] = "session.open"
    contract: Contract
    vad: dict[str, Any] = Field(default_factory=dict)
    """Changes to the contract's VAD profile. They make a derived profile, named by its content."""
    transcription: dict[str, Any] = Field(default_factory=dict)
    tracks: tuple[TrackName, ...] = Field(default=(DEFAULT_TRACK,), min_length=1, max_length=MAX_TRACKS)
    split_channels: bool = False
    """The two tracks are the left and right channel of one stream of frames, sent as track 0."""
    meter: bool = False
    gate: bool = True
    """Whether finals are judged and go to the commit log."""
    call_id: str | None = Field(default=None, max_length=200)
    """The client's own name for the call, which its decisions carry."""
    audio_consent: bool | None = None
    """Whether the caller agrees to a recording server keeping the audio. None leaves it to the server."""
    reply_rate_hz: int | None = Field(default=None, ge=8_000, le=48_000)
    """Asks the server to answer each commit with its voice, at this rate."""

    @model_validator(mode="after")
    def _check_tracks(self) -> Self:
        if len(set(self.tracks)) < len(self.tracks):
            raise ValueError("tracks need different names")
        if self.split_channels and not self.contract.channels == len(self.tracks) == 2:
            raise ValueError("split_channels needs two channels and two tracks")
        if self.reply_rate_hz and not (self.gate and len(self.tracks) == 1):
            raise ValueError("replies answer one caller's commits, so they need the gate and one track")
        return self


class Resume(Model):
    type: Literal["session.resume"] = "session.resume"
    session_id: str = Field(max_length=100)
    token: str = Field(max_length=100, repr=False)
    cursor: int = Field(default=0, ge=0, lt=MAX_CURSOR)
    """That of the last event received."""


class Numbered(Model):
    message_no: int | None = Field(default=None, ge=1)
    """Counts up, so that a message sent again after a reconnect takes effect once."""


class Commit(Numbered):
    """Ends the open turn now."""

    type: Literal["turn.commit"] = "turn.commit"


class Clear(Numbered):
    """Throws the open turn away."""

    type: Literal["turn.clear"] = "turn.clear"


class OnTrack(Numbered):
    track: int = Field(default=0, ge=0)


class Dtmf(OnTrack):
    """A telephone key, to be placed among the events."""

    type: Literal["dtmf"] = "dtmf"
    digit: str = Field(pattern=r"^[0-9A-D*#]$")


class Hint(OnTrack):
    """What the client's own VAD believes. It never opens or closes a turn."""

    type: Literal["turn.hint"] = "turn.hint"
    speaking: bool


class Expect(OnTrack):
    """What the agent has asked for. It holds until a turn has given a final, or `kind` is null."""

    type: Literal["turn.expect"] = "turn.expect"
    kind: Literal["digits", "yes_no", "words"] | None
    words: tuple[Annotated[str, StringConstraints(min_length=1, max_length=60)], ...] = Field(
        default=(), max_length=50
    )
    length: int | None = Field(default=None, ge=1, le=MAX_DIGITS)
    """How many digits. The turn waits for them all, and another count is held."""
    card: bool | None = None
    """Whether the digits are a payment card's, with a check digit. By default their length decides."""

    @property
    def expectation(self) -> Expectation | None:
        return self.kind and Expectation(self.kind, self.words, self.length, self.card)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind != "digits" and (self.length or self.card is not None):
            raise ValueError("length and card go with the kind digits")
        if bool(self.words) != (self.kind == "words"):
            raise ValueError("words go with the kind words, which needs at least one")
        return self


class Playing(OnTrack):
    """Lets the gate tell a turn from an echo or a backchannel, and puts the reply among the events."""

    type: Literal["playback"] = "playback"
    state: PlaybackState
    heard_text: str = Field(default="", max_length=20_000)
    recent_text: str = Field(default="", max_length=2_000)
    """The words that could come back as an echo."""
    latency_ms: int | None = Field(default=None, gt=-MAX_CAPTURE_MS, lt=MAX_CAPTURE_MS)


class Configure(Numbered):
    """Changes profiles in mid-session: to the ones named, then by the fields given."""

    type: Literal["session.configure"] = "session.configure"
    audio: AudioFormat | None = None
    """That of the frames that follow, as after a change of microphone."""
    vad_profile: str | None = Field(default=None, max_length=100)
    transcription_profile: str | None = Field(default=None, max_length=100)
    vad: dict[str, Any] = Field(default_factory=dict)
    transcription: dict[str, Any] = Field(default_factory=dict)


class KeepAlive(Numbered):
    type: Literal["session.keepalive"] = "session.keepalive"


class Close(Numbered):
    """No more audio will come: the session finishes its turns and ends."""

    type: Literal["session.close"] = "session.close"


Control = Commit | Clear | Hint | Dtmf | Expect | Playing | Configure | KeepAlive | Close
_MESSAGE: TypeAdapter[Open | Resume | Control] = TypeAdapter(
    Annotated[Open | Resume | Control, Field(discriminator="type")]
)


def parse_message(text: str | bytes) -> Open | Resume | Control:
    with explained("bad_message"):
        return _MESSAGE.validate_json(text)


def parse_control(text: str | bytes) -> Control:
    message = parse_message(text)
    if isinstance(message, Open | Resume):
        raise AuricleError("bad_message", f"The session is open already, so {message.type} has no place.")
    return message
