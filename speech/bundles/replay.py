"""Runs a bundle's journal through the session machine, and compares the events with those recorded."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..contract import Frame
from ..errors import AuricleError
from ..events import AnyEvent, AudioGap, Cleared, Configured, Error, Event, Final, KeyPressed, Playback
from ..gate.downstream import NotStored, Stored
from ..jobs import Result
from ..models import explained
from ..session import Frames, Input, Session
from ..session.start import Start
from .archive import Bundle, damage_explained
from .format import Part, to_input
from .timeline import Rules, describe

MAX_DIFFERENCES = 5
ERRORS_OF_CONTENT = {"torn_frame", "bad_samples", "format_mismatch", "store_unavailable"}
UNREPEATABLE: Any = {"stats": {"__all__": {"resample_ms"}}}  # It is a measured time.


@dataclass
class Replay:
    has_audio: bool
    events: int = 0
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@damage_explained()
def replay(uri: str | Path, _engine: object = None) -> Replay:
    bundle = Bundle(uri)
    report = Replay(bundle.first.has_audio)
    for difference in _differences(bundle, report):
        report.differences.append(difference)
        if len(report.differences) == MAX_DIFFERENCES:
            report.notes.append("It was not replayed further.")
            break
    return report


def start_of(bundle: Bundle) -> Start:
    """A policy without a time zone used that of the server."""
    start, zone = bundle.head.start, timezone(timedelta(seconds=bundle.head.utc_offset_s))
    if start.policy is None or start.policy.time_zone:
        return start
    return start.model_copy(update={"policy": start.policy.model_copy(update={"time_zone": zone})})


def inputs_of(part: Part) -> Iterator[tuple[float, Input]]:
    for entry in part.journal:
        try:
            with explained("bad_bundle", "The journal"):
                input = to_input(entry)
        except LookupError, TypeError, ValueError:
            raise AuricleError(
                "bad_bundle", f"The journal has a {entry[1]!r:.30} that cannot be read."
            ) from None
        yield entry[0], input


def _differences(bundle: Bundle, report: Replay) -> Iterator[str]:
    session, rules, audio_hash, texts = start_of(bundle).session(), Rules(), hashlib.sha256(), _Texts()
    damaged_frames = False
    for part in bundle.parts():
        replayed: list[AnyEvent] = []
        for at, input in inputs_of(part):
            for frame in input.frames if isinstance(input, Frames) else ():
                audio_hash.update(frame.payload)
            texts.add(input)
            for each in [input] if report.has_audio else _silenced(input, session):
                replayed += [output for output in session.handle(each, at) if isinstance(output, Event)]
        recorded = [event for _, event in part.events]
        report.events += len(recorded)
        if report.has_audio and audio_hash.hexdigest() != part.audio_sha256:
            yield "The audio is not that which was recorded: its hash differs."
            return
        if not report.has_audio:
            for event in recorded:
                for breach in (*rules.breaches(event), *texts.breaches(event)):
                    yield f"Event {event.cursor}, {describe(event)}: {breach}."
            damaged_frames |= any(isinstance(e, Error) and e.code in ERRORS_OF_CONTENT for e in recorded)
            recorded, replayed = ([e for e in es if _needs_no_audio(e)] for es in (recorded, replayed))
            if damaged_frames:  # Silence in their place would pass, and leave no gap.
                continue
        for was, now in zip_longest(recorded, replayed):
            if difference := _difference(was, now, numbered=report.has_audio):
                yield difference
    report.notes += filter(None, [bundle.damage])
    if not session.closed:
        report.notes.append("The bundle ends before the session did.")


def _difference(was: AnyEvent | None, now: AnyEvent | None, *, numbered: bool) -> str | None:
    if was and now and was.type == now.type:
        old, new = (event.model_dump(mode="json", exclude=UNREPEATABLE) for event in (was, now))
        # A field that a later release has added is not in the bundle.
        compared = was.model_fields_set - (set() if numbered else {"cursor"})
        if not (changed := [name for name in old if name in compared and old[name] != new[name]]):
            return None
        details = (f"\n  {name}\n  - {old[name]!r:.300}\n  + {new[name]!r:.300}" for name in changed)
        return f"Event {was.cursor}, {describe(was)}:{''.join(details)}"
    place = f"Event {was.cursor}" if was else "After the recorded events"
    return f"{place}:\n  - {describe(was) if was else 'nothing'}\n  + {describe(now) if now else 'nothing'}"


def _needs_no_audio(event: AnyEvent) -> bool:
    if isinstance(event, Error):
        return event.code not in ERRORS_OF_CONTENT
    return isinstance(event, AudioGap | Cleared | Configured | KeyPressed | Playback)


def _silenced(input: Input, session: Session) -> list[Input]:
    """The inputs of a session that hears only silence, and so has nothing to recognize or to store."""
    if isinstance(input, Frames):
        return [Frames([_silent(frame, session.contract.codec) for frame in input.frames])]
    return [] if isinstance(input, Result | Stored | NotStored) else [input]


def _silent(frame: Frame, codec: str) -> Frame:
    if codec == "opus":  # As many empty frames of 2.5 ms as fit, by RFC 6716, section 3.2.5.
        return replace(frame, payload=bytes([16 << 3 | 3, min(round(frame.duration_ms / 2.5), 48)]))
    return replace(frame, payload=b"\xd5" * len(frame.payload)) if codec in ("mulaw", "alaw") else frame


class _Texts:
    """A final says what a result said."""

    def __init__(self) -> None:
        self._of_item: dict[str, set[str]] = {}

    def add(self, input: Input) -> None:
        if isinstance(input, Result) and input.transcript:
            self._of_item.setdefault(input.job_id.rpartition(":")[0], set()).add(input.transcript.text)
        for event in getattr(input, "missed", ()):
            if isinstance(event, Final):
                self._of_item[event.idempotency_key] = {event.text}

    def breaches(self, event: AnyEvent) -> Iterator[str]:
        if isinstance(event, Final) and event.text not in self._of_item.pop(event.idempotency_key, ()):
            yield "no result in the journal has this text"
