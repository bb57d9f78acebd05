"""The life of a segment. Every change of state goes through `TRANSITIONS`."""

from enum import Enum, auto


class State(Enum):
    CAPTURING = auto()
    SPEECH_STARTED = auto()
    PARTIAL_ACTIVE = auto()
    EARLY_RECEIVED = auto()
    AUDIO_COMMITTED = auto()
    FINAL_RECEIVED = auto()
    DOWNSTREAM_COMMITTED = auto()
    CANCELLED = auto()
    TIMED_OUT = auto()
    SUPERSEDED = auto()
    REPLAY_REQUIRED = auto()


class Cause(Enum):
    SPEECH = auto()
    PARTIAL = auto()
    EARLY = auto()
    WITHDRAWAL = auto()
    TURN_END = auto()
    CLEAR = auto()
    NEW_PROFILE = auto()
    TEXT = auto()
    NO_TEXT = auto()
    DEADLINE = auto()
    LOSS = auto()
    RELEASE = auto()


_WHILE_OPEN = {
    Cause.TURN_END: State.AUDIO_COMMITTED,
    Cause.CLEAR: State.CANCELLED,
    Cause.NEW_PROFILE: State.SUPERSEDED,
}
_WHILE_SPEAKING = _WHILE_OPEN | {Cause.PARTIAL: State.PARTIAL_ACTIVE, Cause.EARLY: State.EARLY_RECEIVED}

TRANSITIONS: dict[State, dict[Cause, State]] = {
    State.CAPTURING: {Cause.SPEECH: State.SPEECH_STARTED},
    State.SPEECH_STARTED: _WHILE_SPEAKING,
    State.PARTIAL_ACTIVE: _WHILE_SPEAKING,
    State.EARLY_RECEIVED: _WHILE_OPEN | {Cause.WITHDRAWAL: State.PARTIAL_ACTIVE},
    State.AUDIO_COMMITTED: {
        Cause.CLEAR: State.CANCELLED,
        Cause.TEXT: State.FINAL_RECEIVED,
        Cause.NO_TEXT: State.CANCELLED,
        Cause.DEADLINE: State.TIMED_OUT,
        Cause.LOSS: State.REPLAY_REQUIRED,
    },
    State.FINAL_RECEIVED: {Cause.RELEASE: State.DOWNSTREAM_COMMITTED},
    State.DOWNSTREAM_COMMITTED: {},
    State.CANCELLED: {},
    State.TIMED_OUT: {},
    State.SUPERSEDED: {},
    State.REPLAY_REQUIRED: {},
}
