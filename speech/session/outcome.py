"""The terminal event that a settled segment's state stands for."""

from typing import Any

from ..events import Cancelled, Final, ReplayRequired, Superseded, TerminalEvent, TimedOut, Timing
from ..messages import DEFAULT_TRACK
from .segment import Ending, Segment
from .states import State
from .timeline import Timeline


def terminal_event(
    segment: Segment, session_id: str, track: str, timeline: Timeline, now: float
) -> TerminalEvent:
    turn, ending, transcript = segment.turn, segment.ending, segment.transcript
    item: dict[str, Any] = {
        "track": track,
        "item_id": segment.item_id,
        "start_ms": turn.start_ms,
        "end_ms": turn.end_ms,
        "end_reason": ending and ending.reason,
        "frame_range": (timeline.frame_at(turn.start_ms), timeline.frame_at(turn.end_ms - 1)),
    }
    match segment.state:
        case State.CANCELLED:
            return Cancelled(**item, reason="no_speech" if ending and segment.result else "cleared")
        case State.TIMED_OUT:
            return TimedOut(**item)
        case State.SUPERSEDED:
            return Superseded(**item, superseded_by=segment.superseded_by)
    assert ending and segment.result
    if transcript is None:
        return ReplayRequired(**item, reason="engine_failed", message=segment.result.error, heard="")
    if segment.state is State.REPLAY_REQUIRED:
        message = (
            segment.loss or f"{ending.missing_ms} ms of audio in or next to this utterance never arrived."
        )
        return ReplayRequired(**item, reason="audio_lost", message=message, heard=transcript.text)
    allowed = segment.profiles.transcription.languages
    is_foreign = (
        transcript.language in (segment.engine.languages or ()) and transcript.language not in allowed
    )
    return Final(
        **item,
        idempotency_key=f"{session_id}:{segment.item_id}",
        text=transcript.text,
        language=transcript.language,
        confidence=transcript.confidence,
        words=segment.words,
        speaker=transcript.speaker or (None if track == DEFAULT_TRACK else track),
        missing_ms=ending.missing_ms,
        cut_off=ending.cut_off,
        expected=segment.expect,
        vad_profile=segment.profiles.vad.name,
        transcription_profile=segment.profiles.transcription.name,
        model=transcript.model,
        second_opinion=transcript.second_opinion,
        unheard_ms=transcript.unheard_ms,
        language_allowed=not (allowed and is_foreign),
        timing=_timing(segment, ending, now),
    )


def _timing(segment: Segment, ending: Ending, now: float) -> Timing:
    assert segment.result
    return Timing(
        capture_ms=round(ending.capture_ms),
        network_ms=round(ending.network_ms),
        vad_wait_ms=round(ending.at - ending.speech_ended_at - ending.network_ms),
        queue_ms=round(segment.result.queue_ms),
        decode_ms=round(segment.result.decode_ms),
        first_partial_ms=segment.first_caption_ms,
        total_ms=round(now - ending.speech_ended_at),
    )
