"""The same inputs at the same times give the same events and jobs."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..contract import MAX_FRAME_MS, THIS_SESSION, AudioFormat, Contract, Frame
from ..engines import Capabilities
from ..errors import AuricleError
from ..events import (
    Ack,
    AnyEvent,
    AudioStats,
    Closed,
    CloseReason,
    Configured,
    Decision,
    Error,
    Event,
    Final,
    Playback,
    Progress,
    Recovered,
    TerminalEvent,
)
from ..gate.downstream import Downstream, NotStored, Stored
from ..gate.policy import Policy
from ..jobs import Result
from ..messages import Clear, Close, Commit, Configure, Control, Dtmf, Expect, Hint, OnTrack, Open, Playing
from ..profiles import Library, Profiles
from ..profiles.choice import Choice, Pair, Steering
from ..turns.silero import load_model
from .checkpoint import Checkpoint, Recover, Store
from .context import Context, Output
from .track import Track

MAX_UNSTORED = 4
BARGE_IN_BATCH_MS = 20


@dataclass(frozen=True)
class Frames:
    frames: Sequence[Frame]


@dataclass(frozen=True)
class Tick:
    """The deadline has come."""


@dataclass(frozen=True)
class Connect:
    """A new connection takes over, in the next epoch."""


@dataclass(frozen=True)
class Disconnect:
    """No audio can come for now, so its absence must not end a turn."""

    lost_audio: bool = False
    """The connection's process died, with audio that it had not passed on."""


@dataclass(frozen=True)
class End:
    """The server ends the session. A caller's turns are still finished, and a recording's are not."""

    reason: CloseReason


Input = (
    Frames | Control | Result | Stored | NotStored | Tick | Connect | Disconnect | End | Steering | Recover
)


class Session:
    """Times are in milliseconds, on any clock that never runs back; Unix time if the contract's is."""

    def __init__(
        self,
        id: str,
        request: Open,
        library: Library,
        engine: Capabilities,
        now: float,
        policy: Policy | None = None,
        steering: Steering | None = None,
        models: Mapping[str, Capabilities] | None = None,
        is_recording: bool = False,
    ) -> None:
        """`models` are those that a profile may name. Without them, `engine` stands for any."""
        self.epoch = 0
        self.closed = False
        self._library = library
        self._outputs: list[Output] = []
        self._cursor = 0
        self._disconnection: Disconnect | None = None
        self._closing: CloseReason | None = None
        self._engine, self._models = engine, models
        self._choice, self._steering = Choice.of(request), steering or Steering()
        profiles = self._checked(self._choice, self._steering)
        is_gated = bool(policy and request.gate)
        self._context = Context(
            id,
            request.contract,
            self._engine_for(profiles),
            profiles,
            self._emit,
            self._end_item,
            now,
            is_gated,
            is_recording,
        )
        self._downstream = Downstream(policy, id, request) if policy and is_gated else None
        self._playback: Playback | None = None
        self._replies_on_connection = request.reply_rate_hz is not None
        self._split_channels = request.split_channels
        self.tracks = [
            Track(self._context, name, index if request.split_channels else None, meter=request.meter)
            for index, name in enumerate(request.tracks)
        ]

    @property
    def contract(self) -> Contract:
        return self._context.contract.model_copy(update=self._profile_names)

    @property
    def profiles(self) -> Profiles:
        return self._context.profiles

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            epoch=self.epoch,
            cursor=self._cursor,
            choice=self._choice,
            marks=tuple(track.mark for track in self.tracks),
            aftermaths=self._downstream.aftermaths if self._downstream else {},
        )

    def ack(self, stored: Checkpoint | None = None) -> Ack:
        """Audio is safe to discard up to the checkpoint that is `stored`, by default the latest."""
        marks = stored.marks if stored else [track.mark for track in self.tracks]
        progress = [
            (track.received, mark.sequence_no) for track, mark in zip(self.tracks, marks, strict=True)
        ]
        if self._split_channels:
            progress = [tuple(map(min, *progress, strict=True))] * 2
        tracks = tuple(Progress(received=received, safe_to_discard=safe) for received, safe in progress)
        return Ack(epoch=self.epoch, tracks=tracks, message_no=self._context.message_no)

    @property
    def stats(self) -> dict[str, AudioStats]:
        return {track.name: track.stats for track in self.tracks}

    @property
    def congested(self) -> bool:
        """The driver must hold further audio back until results come."""
        return len(self._unstored) >= MAX_UNSTORED or any(track.reconciler.is_behind for track in self.tracks)

    def batch_ms(self, slack_ms: float = 0) -> float:
        """How much audio a driver may gather before passing it on."""
        if any(track.reconciler.hurried for track in self.tracks):
            return MAX_FRAME_MS
        wanted_ms = min(track.batch_ms(slack_ms) for track in self.tracks)
        is_audible = self._playback and self._playback.state in ("started", "resumed")
        return min(wanted_ms, BARGE_IN_BATCH_MS) if is_audible else wanted_ms

    @property
    def deadline(self) -> float | None:
        """When the session needs a `Tick`."""
        return min((due for due, _ in self._timers()), default=None)

    def handle(self, input: Input, now: float) -> list[Output]:
        if self.closed:
            return []
        self._context.now = now
        if not self._expects_audio:
            for track in self.tracks:
                track.await_audio()
        try:
            self._dispatch(input)
        except AuricleError as error:
            self._emit(Error.of(error, fatal=True))
            self._close("error")
        if any([track.mark_quiet() for track in self.tracks]):  # noqa: C419 (every track is asked)
            self._store()
        if (
            self._closing
            and not self._unstored
            and not any(track.reconciler.segments for track in self.tracks)
        ):
            self._emit(Closed(reason=self._closing, stats=self.stats))
            self.closed = True
        outputs, self._outputs = self._outputs, []
        return outputs

    def resolve(self, request: Configure) -> Profiles:
        """The profiles that `request` would lead to. Raises if it would be refused."""
        return self._checked(self._choice.updated(request), self._steering)

    def _checked(self, choice: Choice, steering: Steering) -> Profiles:
        """A session that cannot run on the operator's defaults, for its language say, runs without them."""
        try:
            profiles = choice.profiles(self._library, steering)
            profiles.check(self._engine_for(profiles))
            load_model(profiles.vad.weights, profiles.vad.weights_sha256)  # Refuses absent weights.
        except AuricleError:
            if not steering.defaults.profiles:
                raise
            return self._checked(choice, steering.model_copy(update={"defaults": Pair()}))
        return profiles

    def _engine_for(self, profiles: Profiles) -> Capabilities:
        if (name := profiles.transcription.model) is None or self._models is None:
            return self._engine
        if name not in self._models:
            served = ", ".join(self._models) or "none but the default"
            raise AuricleError("unknown_model", f"There is no model {name!r}. Served: {served}.")
        if self._models[name].sample_rate_hz != self._engine.sample_rate_hz:
            raise AuricleError("unsupported", f"The model {name} needs another sample rate than the default.")
        return self._models[name]

    def _dispatch(self, input: Input) -> None:
        match input:
            case Frames(frames):
                self._disconnection = None
                if not self._closing:
                    self._receive(frames)
            case Result():
                self._context.slowdown = input.slowdown
                for track in self.tracks:
                    track.on_result(input)
            case Stored() | NotStored():
                assert self._downstream
                self._emit(self._downstream.announce(input))
            case Tick():
                for due, act in self._timers():
                    if due <= self._context.now:
                        act()
            case Connect():
                self.epoch += 1
                self._disconnection = None
                if self._replies_on_connection and self._playback and self._playback.is_active:
                    self._play(self._playback.model_copy(update={"state": "cut", "latency_ms": None}))
                for track in self.tracks:
                    track.await_audio()
                    track.reconciler.on_new_epoch()
                self._store()
            case Disconnect():
                self._disconnection = input
            case End(reason):
                self._close(reason)
                for track in self.tracks if self._context.is_recording else ():
                    track.reconciler.discard()
            case Steering():
                self._steer(input)
            case Recover():
                self._recover(input)
            case message:
                if message.message_no is None or message.message_no > self._context.message_no:
                    self._context.message_no = message.message_no or self._context.message_no
                    if not self._closing:
                        self._obey(message)

    def _receive(self, frames: Sequence[Frame]) -> None:
        streams: dict[int, list[Frame]] = {}
        refusal = None
        for frame in frames:
            if error := self._refusal(frame):
                refusal = error
            else:
                streams.setdefault(frame.track, []).append(frame)
        if refusal:
            self._emit(refusal)
        for index, stream in streams.items():
            split = self.tracks[: self._context.contract.channels]
            for track in split if self._split_channels else [self.tracks[index]]:
                track.receive(stream)

    def _refusal(self, frame: Frame) -> Error | None:
        if frame.session_id not in (self._context.session_id, THIS_SESSION):
            code, cause = "wrong_session", f"it names the session {frame.session_id}"
        elif frame.stream_epoch != self.epoch:
            code, cause = "stale_epoch", f"its epoch is {frame.stream_epoch}, the session's is {self.epoch}"
        elif frame.track >= (1 if self._split_channels else len(self.tracks)):
            code, cause = "unknown_track", f"the session has no track {frame.track}"
        else:
            return None
        return Error(code=code, message=f"Frame {frame.sequence_no} was refused: {cause}.")

    def _obey(self, message: Control) -> None:
        # After a recovery, a message may come again whose turn is over. It must not reach the next one.
        tracks = [each for each in self.tracks if (message.message_no or math.inf) > each.mark.message_no]
        match message:
            case Commit():
                for track in tracks:
                    track.end_turn("commit")
            case Clear():
                for track in self.tracks:
                    track.clear()
            case OnTrack() if message.track >= len(self.tracks):
                self._emit(Error(code="unknown_track", message=f"The session has no track {message.track}."))
            case Hint() | Expect() if self.tracks[message.track] not in tracks:
                pass
            case Hint():
                self.tracks[message.track].hint(speaking=message.speaking)
            case Dtmf():
                self.tracks[message.track].press(message.digit)
            case Expect() if not self._context.engine.expectations:
                self._emit(Error(code="unsupported", message="The engine takes no expectations."))
            case Expect():
                self.tracks[message.track].expect(message.expectation)
                self._store()
            case Playing():
                fields = message.model_dump(exclude={"message_no", "track"})
                self._play(Playback(**fields, track=self.tracks[message.track].name))
            case Configure():
                self._configure(message)
            case Close():
                self._close("requested")

    def _play(self, playback: Playback) -> None:
        self._playback = playback
        self._emit(playback)

    def _configure(self, request: Configure) -> None:
        try:
            profiles = self.resolve(request)
        except AuricleError as error:
            self._emit(Error.of(error))
            return
        self._choice = self._choice.updated(request)
        self._use(profiles)
        if request.audio and request.audio != self._context.contract.audio:
            self._reformat(request.audio)

    def _steer(self, steering: Steering) -> None:
        with suppress(AuricleError):
            profiles, self._steering = self._checked(self._choice, steering), steering
            if profiles != self.profiles and not self._closing:
                self._use(profiles)

    def _use(self, profiles: Profiles) -> None:
        self._context.profiles, self._context.engine = profiles, self._engine_for(profiles)
        self._emit(Configured.model_validate(self._profile_names))
        for track in self.tracks:
            track.detector.configure(profiles.vad)
            track.reconciler.on_new_profiles()

    def _recover(self, recovery: Recover) -> None:
        checkpoint, context = recovery.checkpoint, self._context
        self.epoch, self._cursor, self._choice = checkpoint.epoch + 1, recovery.cursor, checkpoint.choice
        context.contract = context.contract.with_audio(min(checkpoint.marks, key=lambda m: m.start_ms).audio)
        for track, mark in zip(self.tracks, checkpoint.marks, strict=True):
            track.recover(mark)
        if self._downstream:
            self._downstream.recover(checkpoint.aftermaths)
        for event in (Recovered(), *recovery.missed):
            self._number(event)
        self._steer(self._steering)
        self._store()

    def _reformat(self, audio: AudioFormat) -> None:
        for track in self.tracks:
            track.drain()
        self._context.contract = self._context.contract.with_audio(audio)
        for track in self.tracks:
            track.on_new_format()

    def _close(self, reason: CloseReason) -> None:
        if self._closing:
            return
        self._closing = reason
        for track in self.tracks:
            with suppress(AuricleError):  # A stream that is beyond use still has its turn to finish.
                track.drain()
            if self._disconnection and self._disconnection.lost_audio:
                track.cut_off()
            track.end_turn("close", forced=reason != "requested")

    def _timers(self) -> list[tuple[float, Callable[[], None]]]:
        timers = [(track.reconciler.deadline, track.reconciler.on_tick) for track in self.tracks]
        if self._expects_audio:
            timers += [(track.audio_deadline, track.on_audio_deadline) for track in self.tracks]
        return [(due, act) for due, act in timers if due is not None]

    @property
    def _unstored(self) -> Collection[Decision]:
        return self._downstream.unstored.values() if self._downstream else ()

    @property
    def _expects_audio(self) -> bool:
        return not self._disconnection and not self.congested and not self._closing

    @property
    def _profile_names(self) -> dict[str, str]:
        profiles = self._context.profiles
        return {"vad_profile": profiles.vad.name, "transcription_profile": profiles.transcription.name}

    def _emit(self, output: Output) -> None:
        if not isinstance(output, Event):
            self._outputs.append(output)
            return
        self._judge(self._number(output))

    def _end_item(self, ending: TerminalEvent, shows_words: bool) -> None:
        is_plain = isinstance(ending, Final) and not shows_words
        shown = self._number(ending.model_copy(update={"words": None}) if is_plain else ending)
        decision = self._judge(ending.model_copy(update={"epoch": shown.epoch}))
        next(track for track in self.tracks if track.name == shown.track).mark_after(shown)
        self._store(shown, decision)

    def _judge(self, event: AnyEvent) -> Decision | None:
        if not (downstream := self._downstream):
            return None
        if void := downstream.withdraw(event):
            self._number(void)
        return downstream.judge(event, self.epoch, self._context.now)

    def _number[E: AnyEvent](self, event: E) -> E:
        self._cursor += 1
        self._outputs.append(event := event.model_copy(update={"cursor": self._cursor, "epoch": self.epoch}))
        return event

    def _store(self, ending: TerminalEvent | None = None, decision: Decision | None = None) -> None:
        if self._downstream:
            self._outputs.append(Store(self.checkpoint, ending, decision))
