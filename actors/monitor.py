"""Gathers the actors' reports: for the metrics, the breaker, the comparison of profiles and admission."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from statistics import fmean

from ..speech.engines import Capabilities
from ..speech.rollout.breaker import Window, Witness
from ..speech.rollout.comparison import ArmRecord, ArmReport
from ..speech.rollout.state import Arm, Rollout
from ..speech.scheduling.load import FULL
from ..speech.session.ticket import Ticket
from .calls import ActorHandle
from .driver import now_ms
from .metrics import Metrics
from .session import Report

LOAD_MEMORY_MS = 5_000
SETTLED_MS = 10_000  # By then a session's work shows in the load.
GONE_MS = 3_000  # Without audio, over one report's time.
MIN_SETTLED = 4


@dataclass
class _Watched:
    ticket: Ticket
    since: float = field(default_factory=now_ms)
    heard_at: float = field(default_factory=now_ms)
    window: Window = field(default_factory=Window)
    arm: Arm | None = None


class Monitor:
    def __init__(self) -> None:
        self.metrics = Metrics()
        self._sessions: dict[str, _Watched] = {}
        self._arms: defaultdict[Arm, ArmRecord] = defaultdict(ArmRecord)
        self._jobs: dict[ActorHandle, Counter[str]] = {}
        self._loads: deque[tuple[float, str | None, float, float]] = deque()

    def add(self, ticket: Ticket) -> None:
        if not ticket.is_upload:
            self._sessions[ticket.session_id] = _Watched(ticket)
        self.metrics.sessions.inc()

    def remove(self, session_id: str) -> None:
        self._sessions.pop(session_id, None)
        self.metrics.sessions.dec()

    def take_report(self, actor: ActorHandle, report: Report) -> None:
        self._jobs[actor] = report.jobs
        self._forget_old_loads()
        self._loads += ((now_ms(), *load) for load in report.loads)
        self.take_tallies(report)

    def take_tallies(self, report: Report) -> None:
        for session_id, arm, tally in report.tallies:
            self._arms[arm].add(tally)
            if arm.role != "shadow":
                self.metrics.add(tally)
                if watched := self._sessions.get(session_id):
                    watched.window.add(tally.counts, now_ms())
                    watched.arm = arm
                    watched.heard_at = now_ms() if tally.counts["audio_ms"] else watched.heard_at

    def forget_actor(self, actor: ActorHandle) -> None:
        self._jobs.pop(actor, None)

    def is_overloaded(self, opening: int) -> bool:
        """Callers who have just come are taken to bring as much work as the others, and those gone none."""
        now, sessions = now_ms(), self._sessions.values()
        in_load = sum(now - each.since > SETTLED_MS >= now - each.heard_at for each in sessions)
        to_come = sum(now - each.since <= SETTLED_MS or now - each.heard_at < GONE_MS for each in sessions)
        growth = (to_come + opening + 1) / in_load if in_load >= MIN_SETTLED else 1
        return bool(self._sessions) and any(load * growth > FULL for load, _ in self._recent_loads().values())

    def witnesses(self, using: Collection[str] | None = None) -> Iterator[Witness]:
        for each in self._sessions.values():
            if each.arm and (using is None or each.arm.vad in using or each.arm.transcription in using):
                yield Witness(each.ticket.owner, each.ticket.caller, each.window.counts(now_ms()))

    def clear_windows(self) -> None:
        for each in self._sessions.values():
            each.window = Window()

    def clear_arms(self) -> None:
        self._arms.clear()

    def arm_reports(self) -> list[ArmReport]:
        return [record.report(arm) for arm, record in sorted(self._arms.items())]

    def render(self, actors: int, engines: dict[str | None, Capabilities], rollout: Rollout) -> bytes:
        """Where two pools of transcribers run the same model, the busier one is shown."""
        recent = self._recent_loads()
        loads = sorted((engine.model, recent.get(name, (0, 1))) for name, engine in engines.items())
        return self.metrics.render(actors, sum(self._jobs.values(), Counter()), dict(loads), rollout)

    def _recent_loads(self) -> dict[str | None, tuple[float, float]]:
        """The mean load and slowdown of each model's transcribers."""
        self._forget_old_loads()
        by_model: defaultdict[str | None, list[tuple[float, float]]] = defaultdict(list)
        for _, model, load, slowdown in self._loads:
            by_model[model].append((load, slowdown))
        return {
            model: (fmean(e[0] for e in each), fmean(e[1] for e in each)) for model, each in by_model.items()
        }

    def _forget_old_loads(self) -> None:
        while self._loads and self._loads[0][0] < now_ms() - LOAD_MEMORY_MS:
            self._loads.popleft()
