"""What a session tells its client. Times are milliseconds of audio since the track began."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from .contract import Contract
from .engines import Expectation, Word
from .errors import AuricleError
from .models import Model

EndReason = Literal["silence", "commit", "idle", "max_length", "close"]
Reversibility = Literal["reversible", "irreversible"]
PlaybackState = Literal["started", "paused", "resumed", "finished", "cut"]
CloseReason = Literal["requested", "error", "abandoned", "shutdown"]


class Report(Model):
    model_config = ConfigDict(extra="ignore")  # A client keeps working when a newer server adds a field.


class Event(Report):
    cursor: int = 0
    """Counts a session's events from 1. An answer to one connection, which is never replayed, has 0."""
    epoch: int = 0


class ItemEvent(Event):
    track: str
    item_id: str


class SpeechStarted(ItemEvent):
    type: Literal["speech.started"] = "speech.started"
    start_ms: int


class SpeechStopped(ItemEvent):
    type: Literal["speech.stopped"] = "speech.stopped"
    end_ms: int
    reason: EndReason


class Caption(ItemEvent):
    """Text that may still change."""

    text: str
    language: str | None
    confidence: float | None
    start_ms: int
    end_ms: int


class Partial(Caption):
    """Replaces the item's last caption."""

    type: Literal["transcript.partial"] = "transcript.partial"
    stable_text: str
    """The start of `text` that later partials keep. Only an early or final transcript can correct it."""


class Early(Caption):
    """What the final will say unless speech resumes."""

    type: Literal["transcript.early"] = "transcript.early"


class EarlyWithdrawn(ItemEvent):
    type: Literal["transcript.early_withdrawn"] = "transcript.early_withdrawn"


class Terminal(ItemEvent):
    """Every item ends with exactly one of these, in spoken order."""

    start_ms: int
    end_ms: int
    end_reason: EndReason | None
    """None if the turn was still open."""
    frame_range: tuple[int, int]


EntityKind = Literal["number", "amount", "date", "phone", "email", "negation", "term"]


class Entity(Report):
    """A part of a final that is costly to get wrong."""

    kind: EntityKind
    text: str
    value: str
    span: tuple[int, int]
    """In characters of the final's text."""
    start_ms: int | None
    end_ms: int | None
    confidence: float | None


class Timing(Report):
    capture_ms: int
    network_ms: int
    vad_wait_ms: int
    queue_ms: int
    decode_ms: int
    first_partial_ms: int | None
    total_ms: int


class Final(Terminal):
    type: Literal["transcript.final"] = "transcript.final"
    idempotency_key: str
    text: str
    language: str | None
    confidence: float | None
    words: tuple[Word, ...] | None
    speaker: str | None
    missing_ms: int
    cut_off: bool = False
    """The turn ended while the caller was, or may have been, still speaking."""
    expected: Expectation | None = None
    """What the agent had asked for."""
    vad_profile: str
    transcription_profile: str
    model: str | None = None
    second_opinion: str | None = None
    """What the other model heard, if it was asked."""
    unheard_ms: int = 0
    """The longest stretch of its speech that no word covers."""
    language_allowed: bool = True
    timing: Timing


class Cancelled(Terminal):
    type: Literal["segment.cancelled"] = "segment.cancelled"
    reason: Literal["no_speech", "cleared"]


class TimedOut(Terminal):
    type: Literal["segment.timed_out"] = "segment.timed_out"


class Superseded(Terminal):
    type: Literal["segment.superseded"] = "segment.superseded"
    superseded_by: str


class ReplayRequired(Terminal):
    type: Literal["segment.replay_required"] = "segment.replay_required"
    reason: Literal["audio_lost", "engine_failed"]
    message: str
    heard: str
    """The text of the audio that did arrive. It has holes, so it is no final."""


TerminalEvent = Final | Cancelled | TimedOut | Superseded | ReplayRequired


class Reason(Report):
    check: str
    message: str


class Reading(Report):
    text: str
    entities: tuple[Entity, ...]


class _Decision(Event):
    """The gate's word on a final. It is in the commit log before anybody hears of it."""

    position: int = 0
    idempotency_key: str
    session_id: str
    call_id: str | None
    track: str
    item_id: str
    text: str
    language: str | None
    confidence: float | None
    speaker: str | None
    start_ms: int
    end_ms: int
    end_reason: EndReason | None = None
    """None in a decision that was stored without it."""
    frame_range: tuple[int, int]
    entities: tuple[Entity, ...]
    reasons: tuple[Reason, ...]
    policy: str
    vad_profile: str
    transcription_profile: str
    decided_at_ms: int
    """Unix time."""


class Committed(_Decision):
    """The only evidence on which to do what cannot be undone. A key has at most one."""

    type: Literal["gate.committed"] = "gate.committed"
    verdict: Literal["commit"] = "commit"


class Held(_Decision):
    """It waits for confirmation, and is followed by a commit or a rejection with the same key."""

    type: Literal["gate.held"] = "gate.held"
    verdict: Literal["confirm"] = "confirm"
    expires_at_ms: int
    alternative: Reading | None = None
    """The other model's reading, where the two differ in something that an agent would act on."""


class Rejected(_Decision):
    type: Literal["gate.rejected"] = "gate.rejected"
    verdict: Literal["reject"] = "reject"


Decision = Committed | Held | Rejected
DECISION: TypeAdapter[Decision] = TypeAdapter(Annotated[Decision, Field(discriminator="type")])


class CancelWork(Event):
    """Reversible work that began on `text` should be undone."""

    type: Literal["work.cancel"] = "work.cancel"
    track: str
    item_id: str
    text: str


class Playback(Event):
    """What the agent's voice is doing in the ear of this track's speaker."""

    type: Literal["playback"] = "playback"
    track: str
    state: PlaybackState
    heard_text: str
    recent_text: str
    latency_ms: int | None

    @property
    def is_active(self) -> bool:
        return self.state not in ("finished", "cut")


class ReplyAudio(Event):
    """A binary message from the server: mono s16le at the rate that the session asked for."""

    type: Literal["reply.audio"] = "reply.audio"
    pcm: bytes


class ReplyClear(Event):
    """Drop the reply audio that has not been played."""

    type: Literal["reply.clear"] = "reply.clear"


class EmptyCommit(Event):
    type: Literal["turn.commit_empty"] = "turn.commit_empty"
    track: str
    at_ms: int = 0


class Cleared(Event):
    type: Literal["turn.cleared"] = "turn.cleared"
    track: str
    at_ms: int = 0


class AudioGap(Event):
    type: Literal["audio.gap"] = "audio.gap"
    track: str
    start_ms: int
    duration_ms: int
    missing_frames: int
    """0 if the client paused its capture, and nothing was lost."""


class Meter(Event):
    """One level and one probability of speech for each 32 ms. Sent only if the session asked."""

    type: Literal["audio.meter"] = "audio.meter"
    track: str
    start_ms: int
    levels_dbfs: tuple[int, ...]
    probabilities: tuple[float, ...]


class KeyPressed(Event):
    type: Literal["dtmf"] = "dtmf"
    track: str
    digit: str
    at_ms: int


class Configured(Event):
    type: Literal["session.configured"] = "session.configured"
    vad_profile: str
    transcription_profile: str


class Recovered(Event):
    """Another process has taken the session over. Events about its latest items may come again."""

    type: Literal["session.recovered"] = "session.recovered"


class Error(Event):
    type: Literal["error"] = "error"
    code: str
    message: str
    fatal: bool = False
    """The session takes no more audio on this connection."""
    retry_after_s: int | None = None

    @classmethod
    def of(cls, error: AuricleError, *, fatal: bool = False) -> Error:
        return cls(code=error.code, message=error.message, fatal=fatal, retry_after_s=error.retry_after_s)


class AudioStats(Report):
    audio_ms: int
    clipping_ratio: float
    silence_ratio: float
    level_histogram: dict[int, int]
    """Counts of 32 ms windows by their RMS level in dBFS, rounded down to tens."""
    resample_ms: float
    dropped_frames: int
    reordered_frames: int
    missing_frames: int


class Closed(Event):
    type: Literal["session.closed"] = "session.closed"
    reason: CloseReason
    stats: dict[str, AudioStats]


class Progress(Report):
    """Both are sequence numbers, and speak of all frames below them."""

    received: int
    safe_to_discard: int


class Ack(Event):
    type: Literal["ack"] = "ack"
    tracks: tuple[Progress, ...]
    message_no: int


class Opened(Event):
    type: Literal["session.opened"] = "session.opened"
    session_id: str
    trace_id: str = ""
    """What the server's logs and the session's bundle call it."""
    token: str = Field(repr=False)
    contract: Contract
    """With the full names of the profiles in use."""
    ack: Ack
    resume_window_s: float
    policy: str | None = None
    actions: dict[str, Reversibility] = Field(default_factory=dict)
    reply_rate_hz: int | None = None


AnyEvent = (
    SpeechStarted
    | SpeechStopped
    | Partial
    | Early
    | EarlyWithdrawn
    | TerminalEvent
    | Decision
    | CancelWork
    | Playback
    | ReplyAudio
    | ReplyClear
    | EmptyCommit
    | Cleared
    | AudioGap
    | Meter
    | KeyPressed
    | Configured
    | Recovered
    | Error
    | Closed
    | Ack
    | Opened
)
EVENT: TypeAdapter[AnyEvent] = TypeAdapter(Annotated[AnyEvent, Field(discriminator="type")])
