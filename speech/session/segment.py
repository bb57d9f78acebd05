"""One utterance on its way from first sound to terminal event."""

from dataclasses import dataclass, replace

from ..engines import Capabilities, Expectation, Transcript, Word
from ..events import EndReason
from ..jobs import Job, Result
from ..profiles import Profiles
from ..turns.detector import Turn
from .captions import Captions
from .states import TRANSITIONS, Cause, State

VAD_LAG_MS = 100


@dataclass(frozen=True)
class Ending:
    """What was known when the turn ended. Times are the server's."""

    reason: EndReason
    at: float
    speech_ended_at: float
    capture_ms: float
    network_ms: float
    missing_ms: int
    cut_off: bool


@dataclass(eq=False)
class Segment:
    item_id: str
    profiles: Profiles
    engine: Capabilities
    turn: Turn
    speech_started_at: float
    captions: Captions
    state: State = State.CAPTURING
    partial_job: Job | None = None
    expect: Expectation | None = None
    first_caption_ms: int | None = None
    final_job: Job | None = None
    """The early transcript's job is the final's too, if speech does not resume."""
    failures: int = 0
    result: Result | None = None
    ending: Ending | None = None
    loss: str = ""
    """Why its audio is known to be incomplete, if not for a gap."""
    superseded_by: str = ""
    message_no: int = 0
    """The last message that had come when the turn ended or was cleared."""

    def allows(self, cause: Cause) -> bool:
        return cause in TRANSITIONS[self.state]

    def apply(self, cause: Cause) -> None:
        self.state = TRANSITIONS[self.state][cause]

    @property
    def is_open(self) -> bool:
        return self.allows(Cause.TURN_END)

    @property
    def is_settled(self) -> bool:
        """Nothing but earlier segments holds its terminal event back."""
        return self.allows(Cause.RELEASE) or not TRANSITIONS[self.state]

    @property
    def transcript(self) -> Transcript | None:
        return self.result.transcript if self.result else None

    @property
    def words(self) -> tuple[Word, ...] | None:
        """On the track's clock, in order and inside the turn, whatever the engine said."""
        if self.transcript is None or self.transcript.words is None:
            return None
        words, turn = [], self.turn
        # Whisper starts the first word at the start of the audio. The VAD knows better.
        end = max(turn.start_ms, turn.speech_start_ms - VAD_LAG_MS)
        for word in self.transcript.words:
            start = min(max(turn.start_ms + word.start_ms, end), turn.end_ms)
            end = min(max(turn.start_ms + word.end_ms, start), turn.end_ms)
            words.append(replace(word, start_ms=start, end_ms=end))
        return tuple(words)
