"""Counts of what a session did, for the breaker, the comparison of profiles and the metrics. No text."""

from collections import Counter
from dataclasses import dataclass, field

from ..events import (
    AnyEvent,
    AudioGap,
    AudioStats,
    Cancelled,
    Decision,
    Error,
    Final,
    Partial,
    Playback,
    Recovered,
    ReplayRequired,
    Terminal,
    TimedOut,
    Timing,
)
from ..text.stability import rewritten

DOUBTFUL = 0.18  # A long turn of real speech is seldom exact either, but stays above this.


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    """Named as `turns`, or with a label as `endings:transcript.final`."""
    timings: list[tuple[str, Timing]] = field(default_factory=list)
    """Of each final, after the model that wrote it."""
    reply_ms: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.counts or self.timings or self.reply_ms)


class Tallier:
    def __init__(self) -> None:
        self._tally = Tally()
        self._captions: dict[str, str] = {}
        self._final_end_ms: dict[str, int] = {}
        self._audio: Counter[str] = Counter()

    def count(self, name: str, amount: int = 1) -> None:
        if amount:
            self._tally.counts[name] += amount

    def observe(self, event: AnyEvent) -> None:
        match event:
            case Partial():
                self._captions[event.item_id] = event.text
            case Terminal():
                self._observe_ending(event, self._captions.pop(event.item_id, ""))
            case Error():
                self.count(f"errors:{event.code}")
                self.count("disorder", event.code == "stale_epoch")
            case AudioGap():
                self.count("disorder", event.missing_frames > 0)
            case Playback(state="started", latency_ms=int(latency_ms)):
                self._tally.reply_ms.append(latency_ms)
            case Recovered():
                self.count("recoveries")
            case _ if isinstance(event, Decision):
                self.count(f"decisions:{event.verdict}")
                for check in {reason.check for reason in event.reasons} if event.verdict == "reject" else ():
                    self.count(f"rejections:{check}")
                    self.count("disorder", check in ("order", "unique", "epoch"))

    def take(self, tracks: dict[str, AudioStats]) -> Tally:
        """What has happened since the last call."""
        audio = sum(map(_audio_counts, tracks.values()), Counter())
        tally, self._tally = self._tally, Tally()
        tally.counts += audio - self._audio
        self._audio |= audio
        return tally

    def _observe_ending(self, event: Terminal, caption: str) -> None:
        is_empty = isinstance(event, Cancelled) and event.reason == "no_speech"
        is_doubtful = isinstance(event, Final) and (event.confidence or 1) < DOUBTFUL
        failed = isinstance(event, ReplayRequired) and event.reason == "engine_failed"
        self.count("turns")
        self.count(f"endings:{event.model_dump(include={'type'})['type']}")
        self.count("empty", is_empty)
        self.count("noise", event.end_reason == "max_length" and (is_empty or is_doubtful))
        self.count("timeouts", failed or isinstance(event, TimedOut))
        if isinstance(event, Final):
            model = event.model or "unknown"
            self._tally.timings.append((model, event.timing))
            self.count(f"finals:{model}")
            self.count("timestamp_regressions", event.start_ms < self._final_end_ms.get(event.track, 0))
            self._final_end_ms[event.track] = event.end_ms
            changed, shown = rewritten(caption, event.text)
            self.count(f"caption_characters:{model}", shown)
            self.count(f"caption_characters_rewritten:{model}", changed)


def _audio_counts(stats: AudioStats) -> Counter[str]:
    counts = {
        "audio_ms": stats.audio_ms,
        "clipped_ms": round(stats.audio_ms * stats.clipping_ratio),
        "silent_ms": round(stats.audio_ms * stats.silence_ratio),
        "resample_ms": round(stats.resample_ms),
        "frames:dropped": stats.dropped_frames,
        "frames:reordered": stats.reordered_frames,
        "frames:missing": stats.missing_frames,
    }
    return Counter(counts | {f"levels:{level}": count for level, count in stats.level_histogram.items()})
