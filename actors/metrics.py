"""The whole cluster's figures, in Prometheus format."""

from collections import Counter as Counts
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)

from ..speech.events import Timing
from ..speech.jobs import JobClass
from ..speech.rollout.state import BREAKER, Rollout
from ..speech.rollout.tally import Tally

BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.2, 1.5, 2, 3, 5, 10, 30)
# By their names in a tally: the metric, its label if it has one, and its meaning.
COUNTERS = {
    "sessions": ("sessions_opened", None, "Sessions opened."),
    "recoveries": ("session_recoveries", None, "Sessions taken over from a dead process."),
    "endings": ("segments", "outcome", "Segments, by their terminal event."),
    "finals": ("finals", "model", "Finals, by the model that wrote them."),
    "empty": ("empty_finals", None, "Turns in which there was no speech."),
    "decisions": ("decisions", "verdict", "The gate's stored decisions."),
    "rejections": ("rejections", "check", "Rejected finals. Out of order is `order`, and repeated `unique`."),
    "errors": ("session_errors", "code", "Errors told to open sessions, such as `stale_epoch`."),
    "caption_characters": ("caption_characters", "model", "Characters of each final's last partial."),
    "caption_characters_rewritten": ("caption_characters_rewritten", "model", "Those the final changed."),
    "timestamp_regressions": ("timestamp_regressions", None, "Finals that began before the last one ended."),
    "audio_ms": ("audio_seconds", None, "Audio received."),
    "clipped_ms": ("audio_clipped_seconds", None, "Audio at full scale."),
    "silent_ms": ("audio_silent_seconds", None, "Audio under -60 dBFS."),
    "resample_ms": ("resample_seconds", None, "Time spent resampling."),
    "levels": ("audio_windows", "dbfs", "Windows of 32 ms, by their level rounded down to tens."),
    "frames": ("irregular_frames", "fault", "Frames that were dropped as repeats, reordered or missing."),
    "recording_failures": ("recording_failures", None, "Sessions whose bundle could not be written."),
}


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self._registry = CollectorRegistry()
        self._tallied = {name: self._counter(*definition) for name, definition in COUNTERS.items()}
        self._refusals = self._counter("refusals", "code", "Requests, sessions and messages refused.")
        self._interruptions = self._counter("session_interruptions", None, "Sessions whose process died.")
        self._trips = self._counter("breaker_trips", "action", "What the breaker has done.")
        self._latency = Histogram(
            "auricle_latency_seconds",
            "The stages of a turn.",
            ["stage", "model"],
            registry=self._registry,
            buckets=BUCKETS_S,
        )
        self.sessions = self._gauge("sessions", None, "Open sessions.")
        self._actors = self._gauge("session_actors", None, "Processes that host sessions.")
        self._jobs = self._gauge("queue_depth", "class", "Jobs that are waiting or running.")
        self._load = self._gauge("transcriber_load", "model", "The share of their time spent on finals.")
        self._slowdown = self._gauge(
            "partial_slowdown", "model", "How many times further apart partials are."
        )
        self._safe = self._gauge("safe_profile", "by", "1 while the safe profile is in force.")
        self._trial = self._gauge("trial_share", "mode", "The share of sessions in a shadow or canary trial.")
        # A series that first appears at 1 has no rate, so those that alerts watch start at 0.
        for action in ("safe", "rollback"):
            self._trips.labels(action)
        self._refusals.labels("busy")
        self._tallied["errors"].labels("store_unavailable")
        for outcome in ("transcript.final", "segment.timed_out", "segment.replay_required"):
            self._tallied["endings"].labels(outcome)

    def add(self, tally: Tally) -> None:
        for key, amount in tally.counts.items():
            name, _, label = key.partition(":")
            if counter := self._tallied.get(name):
                (counter.labels(label) if label else counter).inc(
                    amount / 1000 if name.endswith("_ms") else amount
                )
        for model, timing in tally.timings:
            for field in Timing.model_fields:
                if (ms := getattr(timing, field)) is not None:
                    stage = field.removesuffix("_ms").replace("total", "final")
                    self._latency.labels(stage, model).observe(ms / 1000)
        for ms in tally.reply_ms:
            self._latency.labels("reply", "").observe(ms / 1000)

    def count_refusals(self, codes: Counts[str]) -> None:
        for code, amount in codes.items():
            self._refusals.labels(code).inc(amount)

    def count_interruption(self) -> None:
        self._interruptions.inc()

    def count_trip(self, action: str) -> None:
        self._trips.labels(action).inc()

    def render(
        self, actors: int, jobs: Counts[str], loads: dict[str, tuple[float, float]], rollout: Rollout
    ) -> bytes:
        self._actors.set(actors)
        for job_class in get_args(JobClass):
            self._jobs.labels(job_class).set(jobs[job_class])
        self._load.clear()
        self._slowdown.clear()
        for model, (load, slowdown) in loads.items():
            self._load.labels(model).set(load)
            self._slowdown.labels(model).set(slowdown)
        self._safe.labels("breaker").set(rollout.safe_by == BREAKER)
        self._safe.labels("operator").set(rollout.safe_by not in (None, BREAKER))
        for mode in ("shadow", "canary"):
            self._trial.labels(mode).set(
                trial.share if (trial := rollout.trial) and trial.mode == mode else 0
            )
        return generate_latest(self._registry)

    def _counter(self, name: str, label: str | None, meaning: str) -> Counter:
        return Counter(f"auricle_{name}", meaning, [label] if label else [], registry=self._registry)

    def _gauge(self, name: str, label: str | None, meaning: str) -> Gauge:
        return Gauge(f"auricle_{name}", meaning, [label] if label else [], registry=self._registry)
