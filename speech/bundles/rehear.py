"""Recognizes a bundle's audio again, perhaps with other profiles, and finds what would change."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import AuricleError
from ..evaluation.text import errors, units
from ..events import AnyEvent, Closed, Decision, Final, Terminal
from ..gate.downstream import NotStored, Stored
from ..jobs import Result
from ..profiles.choice import Pair, Steering
from ..scheduling.workers import Workers
from ..session import End, Input, Tick
from ..session.offline import drive
from .archive import Bundle, damage_explained
from .replay import inputs_of, start_of


@dataclass
class Said:
    track: str
    start_ms: int
    end_ms: int
    text: str
    language: str | None
    verdict: str | None = None
    is_new: bool = False


@dataclass
class Rehearing:
    audio_ms: int = 0
    finals: tuple[int, int] = (0, 0)
    """As recorded, and now."""
    words: int = 0
    changed_words: int = 0
    changes: list[list[Said]] = field(default_factory=list)
    """Each has the old and the new finals of one stretch of speech."""


@damage_explained()
def rehear(uri: str | Path, engine: Workers, overrides: Pair) -> Rehearing:
    bundle = Bundle(uri)
    if not bundle.first.has_audio:
        raise AuricleError("no_audio", "Its audio was not kept, so it cannot be recognized again.")
    start = start_of(bundle)
    steering = _overridden(start.steering, overrides)
    session = start.model_copy(
        update={"engine": engine.capabilities, "models": None, "steering": steering}
    ).session()
    old, new, report = _Finals(is_new=False), _Finals(is_new=True), Rehearing()

    def inputs() -> Iterator[tuple[float, Input]]:
        at = start.now
        for part in bundle.parts():
            for _, event in part.events:
                old.add(event)
            for at, input in inputs_of(part):
                if isinstance(input, Steering):
                    yield at, _overridden(input, overrides)
                elif not isinstance(input, Result | Stored | NotStored | Tick):
                    yield at, input
        yield at, End("abandoned")

    for _, event in drive(session, inputs(), engine.submit):
        new.add(event)
        if isinstance(event, Terminal) and getattr(event, "reason", None) == "engine_failed":
            raise AuricleError("recognition_failed", f"Recognition failed at {event.start_ms} ms.")
        if isinstance(event, Closed):
            report.audio_ms = sum(stats.audio_ms for stats in event.stats.values())
    report.finals = (len(old.said), len(new.said))
    for group in _overlapping([*old.said.values(), *new.said.values()]):
        before, after = ([said for said in group if said.is_new == side] for side in (False, True))
        was, now = (" ".join(units(said.text, said.language) for said in side) for side in (before, after))
        report.words += len(was.split())
        report.changed_words += errors(was, now)
        if [(said.text, said.verdict) for said in before] != [(said.text, said.verdict) for said in after]:
            report.changes.append(before + after)
    return report


def _overridden(steering: Steering, overrides: Pair) -> Steering:
    if overrides == Pair():
        return steering
    return Steering(defaults=steering.defaults, overrides=overrides.over(steering.overrides))


class _Finals:
    def __init__(self, *, is_new: bool) -> None:
        self.said: dict[str, Said] = {}
        self._is_new = is_new

    def add(self, event: AnyEvent) -> None:
        if isinstance(event, Final):
            fields = (event.track, event.start_ms, event.end_ms, event.text, event.language)
            self.said[event.item_id] = Said(*fields, is_new=self._is_new)
        elif isinstance(event, Decision) and (said := self.said.get(event.item_id)):
            said.verdict = said.verdict or event.verdict  # How a hold ended was not the gate's doing.


def _overlapping(finals: list[Said]) -> Iterator[list[Said]]:
    group: list[Said] = []
    end_ms = 0
    for said in sorted(finals, key=lambda said: (said.track, said.start_ms)):
        if group and (said.track != group[0].track or said.start_ms >= end_ms):
            yield group
            group, end_ms = [], 0
        group.append(said)
        end_ms = max(end_ms, said.end_ms)
    if group:
        yield group
