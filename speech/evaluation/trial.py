"""One session, played through the real machine in virtual time and scored."""

import uuid
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..audio.normalizer import levels_dbfs
from ..engines import Capabilities, Transcript
from ..errors import AuricleError
from ..events import Error, ReplayRequired
from ..gate.policy import DEFAULT_NAME, Policy
from ..jobs import Job, Result
from ..messages import Open
from ..profiles import Library, Profiles, VadProfile
from ..scheduling.workers import Workers
from ..session import Connect, Session
from ..session.offline import Timed, answered, drive
from ..turns.completeness import WAITS
from .boundaries import score_boundaries
from .caption_sample import CaptionSample
from .conditions import Conditions, Problem, Script
from .decisions import Judged, score_decisions
from .metrics import Sheet
from .recognition import Reading, score_recognition, score_recovery
from .scene import Scene, Truth, build_scene
from .state import score_captions, score_order, score_repeats
from .turns import Turn, gather_turns
from .wire import Wire, send

LEVEL_STEP_MS = 50
SETTLE_MS = 2_000  # For echoes to die, and for the VAD to notice.
NO_MODEL = Capabilities(prompts=True, beam_search=True)


@dataclass(frozen=True)
class Setup:
    """What is being measured. Without a VAD profile, each session gets the default for its sample rate."""

    library: Library
    vad: str | None = None
    transcription: str | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    """To the transcription profile."""
    policy: Policy = field(default_factory=lambda: Policy(name=DEFAULT_NAME))

    def profiles(self, rate_hz: int) -> Profiles:
        named = self.library.pair(self.vad, self.transcription, rate_hz)
        return Profiles(named.vad, named.transcription.derive(self.changes))

    @property
    def vads(self) -> list[VadProfile]:
        return [self.profiles(rate_hz).vad for rate_hz in (8_000, 16_000)]

    @property
    def tail_ms(self) -> int:
        """How long a session must go on for its last turn to end by itself."""
        waits = (WAITS[vad.eagerness].unfinished_ms if vad.eagerness else vad.silence_ms for vad in self.vads)
        return SETTLE_MS + max(waits)


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    problems: list[Problem]
    truth: Truth = field(default_factory=Truth)
    profiles: Profiles | None = None
    """None if nothing could be played."""
    model: str = ""
    sheet: Sheet = field(default_factory=Sheet)
    turns: list[Turn] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    levels: bytes = b""
    """Decibels below full scale, one for each `LEVEL_STEP_MS`."""
    judged: list[Judged] = field(default_factory=list)


@dataclass(frozen=True)
class Trial:
    """Called with a script and an engine. Without one, every turn counts as a final that took no time."""

    setup: Setup
    conditions: Conditions
    tail_ms: int

    def __call__(self, script: Script, engine: Workers | None) -> Case:
        scene = build_scene(script, self.conditions, self.tail_ms)
        if not len(scene.audio):
            return Case(script.name, script.source, scene.problems)
        wire = send(scene, self.conditions, script.name)
        events = self.play(wire, engine)
        sheet, truth, turns = Sheet(), scene.truth, gather_turns(events)
        readings = score_recognition(sheet, truth, turns) if engine else []
        judged = score_decisions(sheet, truth, turns, self.setup.policy) if engine else []
        score_boundaries(sheet, truth, turns, self.conditions.agent_ms)
        score_recovery(sheet, truth, turns, readings)
        score_order(sheet, events, [at for at, input in wire.arrivals if isinstance(input, Connect)])
        score_captions(sheet, turns)
        score_repeats(sheet, turns)
        if engine is None:
            sheet.keep_only_turn_detection()
        profiles = self.setup.profiles(wire.contract.sample_rate_hz)
        model = engine.capabilities.model if engine else ""
        details = (sheet, turns, readings, _levels(scene), judged)
        return Case(script.name, script.source, scene.problems, truth, profiles, model, *details)

    def play(self, wire: Wire, engine: Workers | None, *, meter: bool = False) -> list[Timed]:
        setup = self.setup
        names = {"vad_profile": setup.vad, "transcription_profile": setup.transcription}
        changes = setup.changes if engine else {"partials": False, "early": False}
        request = Open(contract=wire.contract.model_copy(update=names), transcription=changes, meter=meter)
        capabilities = engine.capabilities if engine else NO_MODEL
        session = Session(uuid.uuid4().hex, request, setup.library, capabilities, 0, setup.policy)

        def no_model(job: Job) -> Future[Result]:
            return answered(Result(job.id, Transcript("(speech)", confidence=1)))

        submit, sample = engine.submit if engine else no_model, CaptionSample(self.conditions.all_captions)
        events = list(drive(session, wire.inputs(session), submit, timed=True, has_captions=sample))
        for _, event in events:
            if isinstance(event, ReplayRequired) and event.reason == "engine_failed":
                raise AuricleError("recognition_failed", event.message)
            if isinstance(event, Error) and event.fatal:
                raise AuricleError(event.code, event.message)
        return events


def _levels(scene: Scene) -> bytes:
    size = scene.rate_hz * LEVEL_STEP_MS // 1000
    windows = scene.audio[: len(scene.audio) // size * size].reshape(-1, size)
    return np.negative(levels_dbfs(windows)).astype(np.uint8).tobytes()
