"""Turns one track's turn signals and transcription results into captions and ordered terminal events."""

import math
from collections import deque
from itertools import count
from typing import Any

import numpy as np

from ..engines import Expectation, Request, Transcript
from ..events import Early, EarlyWithdrawn, EndReason, Partial, SpeechStarted, SpeechStopped
from ..jobs import Cancel, Job, JobClass, Result
from ..scheduling.load import SLOWED
from ..turns.detector import Signal, Turn
from .captions import Captions
from .context import Context
from .outcome import terminal_event
from .segment import Ending, Segment
from .states import Cause, State
from .timeline import Timeline

MAX_ATTEMPTS = 3
MAX_BACKLOG = 4
MAX_HURRIED_BACKLOG = 16  # Enough for a recording to fill the passes of two workers.
PARTIAL_EXPIRES_MS = 2_000
LOSS_MARGIN_MS = 200  # Speech this close to a loss was probably cut by it.


class Reconciler:
    def __init__(self, context: Context, track: str, timeline: Timeline) -> None:
        self.hurried = context.is_recording
        """The audio comes faster than anyone speaks, so nobody reads captions."""
        self.is_recording = context.is_recording
        """More has come at once than a caller says in one turn, so live callers go first."""
        self.segments: deque[Segment] = deque()
        """Those without a terminal event yet, in spoken order."""
        self.next_item = 1
        self.language: str | None = None
        self.expectation: Expectation | None = None
        self.message_no = 0
        """Messages up to this one were about turns that have had their terminal event."""
        self._context = context
        self._track = track
        self._timeline = timeline
        self._job_numbers = count(1)
        self._released_at = context.now

    @property
    def is_behind(self) -> bool:
        """Whether too many ended turns wait for their terminal event."""
        backlog = len(self.segments) - bool(self.open_segment)
        if self._context.is_recording and self.segments and self.segments[0].item_id == self._item_id(1):
            return backlog > 0  # The first result tells the later jobs which language to expect.
        return backlog >= (MAX_HURRIED_BACKLOG if self.hurried else MAX_BACKLOG)

    @property
    def deadline(self) -> float | None:
        """The oldest segment's time runs only once it is the oldest: waiting in line is not being stuck."""
        if not self.segments or (ending := self.segments[0].ending) is None:
            return None
        return max(ending.at, self._released_at) + self.segments[0].profiles.transcription.final_timeout_ms

    def on_signal(self, signal: Signal) -> None:
        if signal.kind == "started":
            self._begin(signal.turn)
            return
        segment = self.segments[-1]
        segment.turn = signal.turn
        match signal.kind:
            case "grew":
                self._request_partial_if_due(segment)
            case "paused":
                if segment.profiles.transcription.early and not self.hurried:
                    self._request_final(segment)
            case "resumed":
                self._withdraw_early(segment)
            case reason:
                self._end_turn(segment, reason, cut_off=signal.cut_off)

    def on_result(self, result: Result) -> None:
        """A result whose job is no longer awaited, being repeated, cancelled or stale, changes nothing."""
        for segment in self.segments:
            if segment.partial_job and segment.partial_job.id == result.job_id:
                segment.partial_job = None
                if result.transcript and segment.allows(Cause.PARTIAL):
                    self._show_partial(segment, result.transcript)
            elif segment.final_job and segment.final_job.id == result.job_id:
                segment.final_job = None
                self._take_final(segment, result)
        self._release()

    def on_tick(self) -> None:
        if (deadline := self.deadline) is not None and deadline <= self._context.now:
            self._abandon(self.segments[0], Cause.DEADLINE)

    def on_new_epoch(self) -> None:
        """Results of the old epoch are refused, so the work is asked for again under new job ids."""
        for segment in self.segments:
            wanted = segment.final_job is not None
            self._cancel_jobs(segment)
            if wanted:
                self._request_final(segment)

    def on_new_profiles(self) -> None:
        """An item's captions and final come from one transcription profile, so an open one is replaced."""
        if (segment := self.open_segment) is None:
            return
        if segment.profiles.transcription == self._context.profiles.transcription:
            segment.profiles = self._context.profiles
            return
        segment.superseded_by = self._next_item_id()
        self._abandon(segment, Cause.NEW_PROFILE)
        self._begin(segment.turn, segment.superseded_by)

    def expect(self, expectation: Expectation | None) -> None:
        self.expectation = expectation
        if segment := self.open_segment:
            segment.expect = expectation

    def lose(self, start_ms: int, end_ms: int) -> None:
        """Answers for audio that a dead process took with it, since nobody knows what it held."""
        self._begin(Turn(np.zeros(0, np.float32), start_ms, end_ms, start_ms, end_ms, 0))
        segment = self.segments[-1]
        segment.loss = "The session was recovered, but its audio was not sent again."
        segment.result = Result("", Transcript(""))
        self._end_turn(segment, "idle")

    def clear(self) -> None:
        if segment := self.open_segment:
            segment.message_no = self._context.message_no
            self._abandon(segment, Cause.CLEAR)

    def discard(self) -> None:
        """Gives up every turn that still waits for its text."""
        for segment in [each for each in self.segments if each.allows(Cause.CLEAR)]:
            self._abandon(segment, Cause.CLEAR)

    @property
    def open_segment(self) -> Segment | None:
        return self.segments[-1] if self.segments and self.segments[-1].is_open else None

    def _item_id(self, number: int) -> str:
        return f"{self._track}-{number}"

    def _next_item_id(self) -> str:
        self.next_item += 1
        return self._item_id(self.next_item - 1)

    def _begin(self, turn: Turn, item_id: str | None = None) -> None:
        started_at = self._timeline.spoken_at(turn.speech_start_ms)
        item_id, context = item_id or self._next_item_id(), self._context
        segment = Segment(
            item_id, context.profiles, context.engine, turn, started_at, Captions(turn.speech_start_ms)
        )
        segment.expect = self.expectation
        segment.apply(Cause.SPEECH)
        self.segments.append(segment)
        self._context.emit(SpeechStarted(**self._item(segment), start_ms=turn.start_ms))

    def partial_due_ms(self, segment: Segment) -> float:
        """The audio time at which the open segment wants its next partial."""
        profile = segment.profiles.transcription
        if not profile.partials or self.hurried:
            return math.inf
        return segment.captions.due_ms(profile, self._context.slowdown)

    def _request_partial_if_due(self, segment: Segment) -> None:
        # One at a time, unless it was lost.
        patience_ms = 2 * PARTIAL_EXPIRES_MS if segment.partial_job else 0
        if segment.turn.end_ms >= self.partial_due_ms(segment) + patience_ms:
            if segment.partial_job:
                self._context.emit(Cancel(segment.partial_job.id))
            segment.partial_job = self._submit(segment, "partial")
            segment.captions.end_ms = segment.turn.end_ms

    def _show_partial(self, segment: Segment, transcript: Transcript) -> None:
        if not transcript.text:
            return
        segment.apply(Cause.PARTIAL)
        if shown := segment.captions.take_partial(transcript.text, self._context.slowdown):
            caption = self._caption(segment, shown[0], transcript, segment.captions.end_ms)
            self._context.emit(Partial(**caption, stable_text=shown[1]))

    def _request_final(self, segment: Segment) -> None:
        job_class = "early" if segment.is_open else "batch" if self.is_recording else "final"
        segment.final_job = self._submit(segment, job_class)

    def _take_final(self, segment: Segment, result: Result) -> None:
        transcript = result.transcript
        if not segment.is_open:
            segment.failures += transcript is None
            if transcript is None and segment.failures < MAX_ATTEMPTS:
                self._request_final(segment)
            else:
                segment.result = result
                self._settle(segment)
        elif transcript:  # If an early job fails, the turn's end asks again.
            segment.apply(Cause.EARLY)
            segment.result = result
            if transcript.text:
                caption = self._caption(segment, transcript.text, transcript, segment.turn.end_ms)
                if self._context.slowdown > SLOWED:
                    self._cancel_jobs(segment)
                    segment.captions.count_early(segment.turn.end_ms)
                self._context.emit(Early(**caption))

    def _withdraw_early(self, segment: Segment) -> None:
        if segment.final_job:
            self._context.emit(Cancel(segment.final_job.id))
        if early := segment.transcript:
            segment.apply(Cause.WITHDRAWAL)
            if early.text:
                self._context.emit(EarlyWithdrawn(**self._item(segment)))
                segment.captions.withdraw_early(early.text)
        segment.final_job = segment.result = None

    def _end_turn(self, segment: Segment, reason: EndReason, *, cut_off: bool = False) -> None:
        turn, timeline = segment.turn, self._timeline
        segment.apply(Cause.TURN_END)
        segment.message_no = self._context.message_no
        segment.ending = Ending(
            reason,
            at=self._context.now,
            speech_ended_at=timeline.spoken_at(turn.speech_end_ms),
            capture_ms=timeline.frame_ms,
            network_ms=timeline.network_ms,
            missing_ms=timeline.lost_ms(
                turn.speech_start_ms - LOSS_MARGIN_MS, turn.speech_end_ms + LOSS_MARGIN_MS
            ),
            cut_off=cut_off,
        )
        self._context.emit(SpeechStopped(**self._item(segment), end_ms=turn.end_ms, reason=reason))
        if segment.engine.streaming:
            self._cancel_jobs(segment)
            segment.result = None
        if segment.result:
            self._settle(segment)
            self._release()
        elif not segment.final_job:
            self._request_final(segment)

    def _settle(self, segment: Segment) -> None:
        assert segment.ending
        transcript = segment.transcript
        has_hole = segment.ending.missing_ms > segment.profiles.transcription.max_missing_ms
        if transcript is None or has_hole or segment.loss:
            segment.apply(Cause.LOSS)
        else:
            segment.apply(Cause.TEXT if transcript.text else Cause.NO_TEXT)
        self._cancel_jobs(segment)

    def _abandon(self, segment: Segment, cause: Cause) -> None:
        segment.apply(cause)
        self._cancel_jobs(segment)
        self._release()

    def _release(self) -> None:
        context = self._context
        while self.segments and self.segments[0].is_settled:
            segment = self.segments.popleft()
            self.message_no = max(self.message_no, segment.message_no)
            if segment.state is State.FINAL_RECEIVED and segment.transcript:
                segment.apply(Cause.RELEASE)
                self.language = segment.transcript.language
                if segment.expect is self.expectation:  # It is answered. A cough would not have used it up.
                    self.expectation = None
            ending = terminal_event(segment, context.session_id, self._track, self._timeline, context.now)
            context.end(ending, segment.profiles.transcription.word_timestamps)
            self._released_at = context.now

    def _submit(self, segment: Segment, job_class: JobClass) -> Job:
        profile, partial = segment.profiles.transcription, job_class == "partial"
        turn, session_id, is_gated = segment.turn, self._context.session_id, self._context.is_gated
        request = Request(
            audio=turn.audio,
            utterance_id=f"{session_id}:{segment.item_id}",
            partial=partial,
            languages=segment.profiles.languages(segment.engine),
            previous_language=self.language,
            prompt=profile.prompt,
            hotwords=profile.hotwords,
            beam_size=None if partial else profile.beam_size,
            word_timestamps=(profile.word_timestamps or is_gated)
            and not partial
            and segment.engine.word_timestamps,
            chinese_script=profile.chinese_script,
            draft=segment.captions.draft,
            expect=segment.expect,
            voice_probability=turn.voice_probability,
            speech=turn.speech,
            judge_turn=job_class == "early" and segment.profiles.vad.judges_audio,
            is_gated=is_gated and not partial,
        )
        job_id = f"{request.utterance_id}:{next(self._job_numbers)}"
        expires_in_ms = PARTIAL_EXPIRES_MS if partial else None
        job = Job(
            job_id,
            job_class,
            request,
            expires_in_ms,
            profile.model,
            session_id,
            self._track,
            not segment.is_open,
        )
        self._context.emit(job)
        return job

    def _cancel_jobs(self, segment: Segment) -> None:
        for job in filter(None, (segment.partial_job, segment.final_job)):
            self._context.emit(Cancel(job.id))
        segment.partial_job = segment.final_job = None

    def _item(self, segment: Segment) -> dict[str, Any]:
        return {"track": self._track, "item_id": segment.item_id}

    def _caption(self, segment: Segment, text: str, transcript: Transcript, end_ms: int) -> dict[str, Any]:
        if segment.first_caption_ms is None:
            segment.first_caption_ms = round(self._context.now - segment.speech_started_at)
        span = {"start_ms": segment.turn.start_ms, "end_ms": end_ms}
        return (
            self._item(segment)
            | span
            | {"text": text, "language": transcript.language, "confidence": transcript.confidence}
        )
