"""One speaker's audio path: frames, sequencer, normalizer, turn detector, reconciler."""

import math
from collections.abc import Iterable

import numpy as np

from ..audio.codecs import decoded_rate, make_decoder
from ..audio.mismatch import FormatWatch, check_duration
from ..audio.normalizer import Normalizer, levels_dbfs
from ..audio.sequencer import Gap, Sequencer
from ..contract import Frame
from ..engines import Audio, Expectation
from ..errors import AuricleError
from ..events import (
    AudioGap,
    AudioStats,
    Cleared,
    EmptyCommit,
    EndReason,
    Error,
    KeyPressed,
    Meter,
    Superseded,
    Terminal,
)
from ..jobs import Result
from ..turns.detector import Signal, TurnDetector
from ..turns.silero import WINDOW_MS
from .checkpoint import Mark
from .context import Context
from .reconciler import Reconciler
from .timeline import Place, Timeline
from .waiting import Wait, wait_in

MAX_BAD_FRAMES_IN_A_ROW = 25
HURRIED_LEAD_MS = 5_000
RECORDING_MS = 30_000  # A caller who pushes to talk sends one turn at once, and a recording sends more.
BATCH_MS = 100
IN_TURN_BATCH_MS = 240
LONG_TURN_MS = 5_000  # Its final takes longer than the silence wait, so its pause must be seen at once.
QUIET_MARK_MS = 15_000
LIVE_SPEED = 2  # Above 1, so that a caller who once sent a burst works the lead off.
CATCH_UP_MS = 30_000  # Audio that was held up by the network may arrive at once and still count as live.


class Track:
    def __init__(self, context: Context, name: str, channel: int | None, *, meter: bool) -> None:
        contract, engine = context.contract, context.engine
        self.name = name
        self._context = context
        self._sequencer = Sequencer(contract)
        self._decode = make_decoder(contract)
        self._watch = FormatWatch(contract)
        self._normalizer = Normalizer(decoded_rate(contract), engine.sample_rate_hz, channel)
        self._timeline = Timeline(contract)
        self.detector = TurnDetector(context.profiles.vad, engine.sample_rate_hz, engine.max_audio_ms)
        self.detector.on_scored = self._show_meter if meter else None
        self.reconciler = Reconciler(context, name, self._timeline)
        self.mark = Mark(sequence_no=contract.sequence_origin, audio=contract.audio)
        self._awaits_resend = False
        self._decoded: list[Audio] = []
        self._bad_frames = 0
        self._lead_ms = 0.0  # How far the audio is ahead of the clock.
        self._hurried_ms = 0.0  # How much has come since it got that far ahead.
        self._fed_at = self._awaited_from = context.now
        self._last_batch_ms = 0.0
        self._wait = Wait()

    @property
    def audio_deadline(self) -> float | None:
        """When to stop waiting for a late frame, or for the next one."""
        vad = self._context.profiles.vad
        if self._sequencer.deadline is not None:
            return self._sequencer.deadline
        if self.detector.is_open and vad.mode == "server":
            return (
                self._awaited_from + self._last_batch_ms + max(vad.idle_timeout_ms, self._wait.dictation_ms)
            )
        return None

    @property
    def received(self) -> int:
        return self._sequencer.next_sequence

    @property
    def clock_offset_ms(self) -> float | None:
        return round(self._timeline.clock_offset_ms, 1) if self._timeline.frame_ms else None

    def batch_ms(self, slack_ms: float) -> float:
        """How much audio may be gathered. `slack_ms` may delay the start of a turn or of a pause."""
        usual_ms, segment, detector = BATCH_MS + slack_ms, self.reconciler.open_segment, self.detector
        if segment is None:
            return usual_ms
        if segment.final_job and (segment.profiles.vad.eagerness or self._wait.dictation_ms):
            usual_ms /= 2  # Its result may shorten the wait.
        else:
            usual_ms = IN_TURN_BATCH_MS + slack_ms
        until_partial_ms = self.reconciler.partial_due_ms(segment) - detector.received_ms + WINDOW_MS
        if until_partial_ms > WINDOW_MS and detector.until_pause_ms < math.inf:
            usual_ms = min(usual_ms, until_partial_ms)
        is_long = segment.turn.end_ms - segment.turn.start_ms > LONG_TURN_MS
        pause_slack_ms = 0 if detector.silent_ms or is_long else slack_ms
        return min(usual_ms, detector.until_pause_ms + pause_slack_ms, detector.until_end_ms)

    def mark_after(self, ending: Terminal) -> None:
        """The item that supersedes another needs its audio."""
        floor_ms = ending.start_ms if isinstance(ending, Superseded) else ending.end_ms
        self._move_mark(floor_ms, int(ending.item_id.rpartition("-")[2]) + 1)

    def mark_quiet(self) -> bool:
        """Moves the mark on through a long silence, so that the client need not keep it."""
        if (
            is_due := not self.reconciler.segments
            and self._needed_from_ms - self.mark.floor_ms > QUIET_MARK_MS
        ):
            self._move_mark(self._needed_from_ms, self.reconciler.next_item)
        return is_due

    def recover(self, mark: Mark) -> None:
        self.mark, self._awaits_resend, self._lead_ms = mark, True, -CATCH_UP_MS
        self.on_new_format()
        self._sequencer.start_at(mark.sequence_no, mark.capture_ts_ms)
        place = Place(mark.start_ms, mark.sequence_no, mark.capture_ts_ms, mark.audio)
        self._timeline.start_at(place, self._context.now)
        self.detector.start_at(mark.start_ms, mark.floor_ms)
        reconciler = self.reconciler
        reconciler.next_item, reconciler.language = mark.next_item, mark.language
        reconciler.expectation, reconciler.message_no = mark.expect, mark.message_no
        self._update_wait()

    @property
    def stats(self) -> AudioStats:
        return AudioStats(
            audio_ms=round(self._timeline.end_ms),
            clipping_ratio=self._normalizer.clipping_ratio,
            silence_ratio=self._normalizer.silence_ratio,
            level_histogram=dict(sorted(self._normalizer.levels.items())),
            resample_ms=self._normalizer.resample_ms,
            dropped_frames=self._sequencer.dropped,
            reordered_frames=self._sequencer.reordered,
            missing_frames=self._sequencer.missing,
        )

    def receive(self, frames: list[Frame]) -> None:
        """Raises if the stream is beyond use."""
        now = self._context.now
        self._last_batch_ms = sum(frame.duration_ms for frame in frames)
        ordered = [item for frame in frames for item in self._sequencer.push(frame, now)]
        new_ms = sum(item.duration_ms for item in ordered if isinstance(item, Frame))
        # A recording that we held back has not become a live caller by waiting.
        waited_ms = now - (self._awaited_from if self.reconciler.hurried else self._fed_at)
        lead_ms = max(self._lead_ms - LIVE_SPEED * waited_ms, -CATCH_UP_MS) + new_ms
        self._lead_ms = min(lead_ms, 2 * HURRIED_LEAD_MS)
        self._fed_at = self._awaited_from = now
        self._hurried_ms = (self._hurried_ms if lead_ms - new_ms > HURRIED_LEAD_MS else 0) + new_ms
        if not self._context.is_recording:
            self.reconciler.hurried = self._lead_ms > HURRIED_LEAD_MS
            self.reconciler.is_recording = self.reconciler.hurried and self._hurried_ms > RECORDING_MS
        self._admit(ordered)

    def await_audio(self) -> None:
        """Restarts the idle clock, after a time in which the client could not have sent."""
        self._awaited_from = self._context.now

    def on_audio_deadline(self) -> None:
        if self._sequencer.deadline is not None:
            self._admit(self._sequencer.flush())
        else:
            self.end_turn("idle")

    def end_turn(self, reason: EndReason, *, forced: bool = False) -> None:
        self.drain()
        if reason == "close":
            self._account_for_resend(0)
        signals = self.detector.close(reason, forced=forced)
        self._signal(signals)
        if reason == "commit" and not signals:
            self._context.emit(EmptyCommit(track=self.name, at_ms=round(self._timeline.end_ms)))
        if reason == "close":
            self._report(self._watch.finish())

    def cut_off(self) -> None:
        """The rest of what the caller was saying is gone, and half a sentence must not be acted on."""
        if (segment := self.reconciler.open_segment) and self.detector.until_pause_ms < math.inf:
            segment.loss = "The connection's process died in mid-sentence."

    def clear(self) -> None:
        self.drain()
        self.detector.close("commit")
        self.reconciler.clear()
        self._context.emit(Cleared(track=self.name, at_ms=round(self._timeline.end_ms)))

    def expect(self, expectation: Expectation | None) -> None:
        """The mark takes it at once, since an agent that is not the audio's sender will not resend it."""
        self.reconciler.expect(expectation)
        if all(segment.is_open for segment in self.reconciler.segments):
            self.mark = self.mark.model_copy(update={"expect": expectation})
        self._update_wait()

    def press(self, digit: str) -> None:
        self._context.emit(KeyPressed(track=self.name, digit=digit, at_ms=round(self._timeline.end_ms)))

    def on_result(self, result: Result) -> None:
        self.reconciler.on_result(result)
        self._signal([])

    def on_new_format(self) -> None:
        contract = self._context.contract
        self._decode, self._watch = make_decoder(contract), FormatWatch(contract)
        self._normalizer.set_source_rate(decoded_rate(contract))
        self._timeline.audio = contract.audio

    def hint(self, *, speaking: bool) -> None:
        self._signal(self.detector.hint(speaking=speaking))

    def drain(self) -> None:
        """Takes all the audio that has come through to the detector."""
        self._admit(self._sequencer.flush())
        self._signal(self.detector.push(self._normalizer.flush()))

    def _admit(self, ordered: Iterable[Frame | Gap]) -> None:
        try:
            for item in ordered:
                if isinstance(item, Frame):
                    self._add_frame(item)
                else:
                    self._add_gap(item)
        finally:
            self._detect()
            self._timeline.forget_before(self._needed_from_ms)

    def _account_for_resend(self, missing_ms: float) -> None:
        if self._awaits_resend:
            self._awaits_resend = False
            floor_ms = self.mark.floor_ms
            self.reconciler.lose(floor_ms, max(floor_ms, round(self.mark.start_ms + missing_ms)))

    def _move_mark(self, floor_ms: int, next_item: int) -> None:
        if place := self._timeline.place_at(floor_ms):
            self.mark = Mark(
                **place._asdict(),
                floor_ms=floor_ms,
                next_item=next_item,
                language=self.reconciler.language,
                expect=self.reconciler.expectation,
                message_no=self.reconciler.message_no,
            )

    def _add_frame(self, frame: Frame) -> None:
        self._awaits_resend = False
        self._report(self._watch.push(frame.payload))
        try:
            samples = self._decode(frame.payload)
            duration_ms = 1000 * len(samples) / decoded_rate(self._context.contract)
            check_duration(frame, duration_ms, self._context.contract)
        except AuricleError as cause:
            error = AuricleError(cause.code, f"Frame {frame.sequence_no} was refused: {cause}.")
            self._bad_frames += 1
            if self._bad_frames == MAX_BAD_FRAMES_IN_A_ROW:
                raise error from None
            self._report(error)
            self._add_gap(Gap(frame.duration_ms, 1))
        else:
            self._bad_frames = 0
            self._timeline.add_frame(frame, duration_ms, self._context.now)
            self._decoded.append(samples)

    def _add_gap(self, gap: Gap) -> None:
        self._detect()
        self._signal(self.detector.push(self._normalizer.flush()))
        start_ms = round(self._timeline.end_ms)
        self._context.emit(
            AudioGap(
                track=self.name,
                start_ms=start_ms,
                duration_ms=round(gap.duration_ms),
                missing_frames=gap.missing_frames,
            )
        )
        self._timeline.add_gap(gap.duration_ms, lost=gap.missing_frames > 0)
        self._account_for_resend(gap.duration_ms)
        self._signal(self.detector.skip(gap.duration_ms))

    def _detect(self) -> None:
        """Takes the decoded frames through the rest of the path together, which costs less than singly."""
        if self._decoded:
            samples, self._decoded = np.concatenate(self._decoded), []
            self._signal(self.detector.push(self._normalizer.push(samples)))

    def _signal(self, signals: list[Signal]) -> None:
        for signal in signals:
            self.reconciler.on_signal(signal)
        self._update_wait()
        if self._wait.pause_ms is not None and (endings := self.detector.wait_for(self._wait.pause_ms)):
            self._signal(endings)

    def _update_wait(self) -> None:
        self._wait = wait_in(self.reconciler, self._context)
        self.detector.least_wait_ms = self._wait.dictation_ms

    def _show_meter(self, start_ms: int, windows: Audio, scores: list[float]) -> None:
        levels, rounded = tuple(levels_dbfs(windows)), tuple(round(score, 2) for score in scores)
        self._context.emit(
            Meter(track=self.name, start_ms=start_ms, levels_dbfs=levels, probabilities=rounded)
        )

    def _report(self, error: AuricleError | None) -> None:
        if error:
            self._context.emit(Error.of(error))

    @property
    def _needed_from_ms(self) -> int:
        unsettled = self.reconciler.segments
        return unsettled[0].turn.start_ms if unsettled else self.detector.held_from_ms
