"""How the arms of a trial have fared."""

from collections import Counter, deque
from difflib import SequenceMatcher
from statistics import quantiles

from ..events import AnyEvent, Final
from ..models import Model
from ..text.stability import bare_units
from .state import Arm, AuditEntry, Rollout
from .tally import Tally

KEPT_TIMINGS = 10_000
MAX_UNCOMPARED_WORDS = 2_000


class ArmReport(Model):
    role: str
    vad_profile: str
    transcription_profile: str
    sessions: int
    turns: int
    finals: int
    empty_final_rate: float | None
    timeout_rate: float | None
    wait_p50_ms: float | None
    wait_p95_ms: float | None
    """From the end of speech to the end of the turn."""
    changed_word_rate: float | None
    """Of a shadow's words, against those of the live session."""
    shed: int
    """Shadows that were given up, since live callers needed the time."""


class Status(Model):
    state: Rollout
    last_change: AuditEntry | None
    arms: list[ArmReport]
    """Since the candidate last changed, or the server started."""


class ArmRecord:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._waits_ms: deque[int] = deque(maxlen=KEPT_TIMINGS)

    def add(self, tally: Tally) -> None:
        self._counts += tally.counts
        self._waits_ms += (timing.vad_wait_ms for _, timing in tally.timings)

    def report(self, arm: Arm) -> ArmReport:
        counts, waits = self._counts, self._waits_ms
        twentieths = (
            quantiles(waits, n=20, method="inclusive") if len(waits) > 1 else [*waits] * 19 or [None] * 19
        )

        def rate(part: str, whole: str) -> float | None:
            return round(counts[part] / counts[whole], 4) if counts[whole] else None

        return ArmReport(
            role=arm.role,
            vad_profile=arm.vad,
            transcription_profile=arm.transcription,
            sessions=counts["sessions"],
            turns=counts["turns"],
            finals=counts["endings:transcript.final"],
            empty_final_rate=rate("empty", "turns"),
            timeout_rate=rate("timeouts", "turns"),
            wait_p50_ms=twentieths[9],
            wait_p95_ms=twentieths[18],
            changed_word_rate=rate("changed_words", "compared_words"),
            shed=counts["shed"],
        )


class Disagreement:
    """Two sessions cut the same audio differently, so their words are compared when neither is mid-turn."""

    def __init__(self) -> None:
        self._words: tuple[list[str], list[str]] = ([], [])

    def observe(self, event: AnyEvent, *, is_shadow: bool) -> None:
        if isinstance(event, Final) and len(words := self._words[is_shadow]) < MAX_UNCOMPARED_WORDS:
            words += bare_units(event.text)

    def take(self) -> tuple[int, int]:
        """How many words there were, and how many of them differ."""
        (live, shadow), self._words = self._words, ([], [])
        edits = SequenceMatcher(None, live, shadow, autojunk=False).get_opcodes()
        changed = sum(max(i2 - i1, j2 - j1) for kind, i1, i2, j1, j2 in edits if kind != "equal")
        return max(len(live), len(shadow)), changed
