"""Semantic end of turn against silence alone at the same wait: `python -m benchmarks.turns CORPUS`."""

import argparse
import hashlib
import re
import shelve
import time
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from auricle.speech.audio.normalizer import level
from auricle.speech.contract import THIS_SESSION, Contract, Framer
from auricle.speech.engines import Engine, Request, Transcript
from auricle.speech.events import SpeechStopped, Terminal
from auricle.speech.jobs import Job, Result
from auricle.speech.messages import Open
from auricle.speech.profiles import Library, VadProfile
from auricle.speech.session import Frames, Session
from auricle.speech.session.offline import answered, drive
from auricle.speech.settings import Settings
from auricle.speech.turns.detector import TurnDetector
from auricle.speech.turns.silero import WINDOW_MS
from auricle.speech.turns.smart_turn import SmartTurn, combined, fetch

from .corpus import RATE
from .pauses import Speaker, Spoken

PROFILE = "semantic-v1"
LIBRARY = Library.shipped()
CONTRACT = Contract(codec="pcm_s16le", sample_rate_hz=RATE, vad_profile=PROFILE)
HEARD_AFTER_END_MS = 1_500


@dataclass(frozen=True)
class Judge:
    """What the session is told of a pause, from the engine's transcript and Smart Turn's probability."""

    eagerness: str
    told: Callable[[Transcript, float], Transcript] = lambda heard, _: heard
    uses_smart_turn: bool = False


JUDGES = {
    "high": Judge("high"),
    "medium": Judge("medium"),
    "low": Judge("low"),
    "word lists alone": Judge("medium", lambda heard, _: replace(heard, completeness=None)),
    "Smart Turn alone": Judge("medium", lambda _, over: Transcript("any words", completeness=over), True),
    "Smart Turn and words": Judge(
        "medium", lambda heard, over: replace(heard, completeness=combined(over, heard.completeness)), True
    ),
}


class Recognizer:
    """Hears each stretch of audio once, so every judge gets the same text after the same CPU time."""

    def __init__(self, engine: Engine, smart_turn: SmartTurn | None, memory: MutableMapping) -> None:
        self.capabilities = engine.capabilities
        self.times_ms: dict[str, list[float]] = {"recognition": [], "Smart Turn": []}
        self._engine, self._smart_turn, self._memory = engine, smart_turn, memory

    def answer(self, job: Job, judge: Judge) -> Result:
        heard, decode_ms = self._once("recognition", job.request, self._engine.transcribe)
        over, judging_ms = 0.5, 0
        if (model := self._smart_turn) and judge.uses_smart_turn and not job.is_last:
            over, judging_ms = self._once(
                "Smart Turn", job.request, lambda it: model.probability(level(it.audio))
            )
        return Result(job.id, judge.told(heard, over), decode_ms=decode_ms + judging_ms)

    def _once(self, name: str, request: Request, work: Callable) -> tuple:
        key = f"{name} {request.previous_language} {hashlib.sha256(request.audio).hexdigest()}"
        if key not in self._memory:
            started = time.process_time()
            self._memory[key] = (work(request), 1000 * (time.process_time() - started))
        self.times_ms[name].append(self._memory[key][1])
        return self._memory[key]


@dataclass(frozen=True)
class Outcome:
    split: bool
    wait_ms: float
    """From the end of the speech to the end of the last turn."""


def semantic(spoken: Spoken, judge: Judge, recognizer: Recognizer) -> Outcome:
    """A live session without captions. The early transcript is its final, so that comes as the turn ends."""
    request = Open(
        contract=CONTRACT,
        vad={"eagerness": judge.eagerness},
        transcription={"partials": False, "languages": [spoken.language]},
    )
    session = Session(THIS_SESSION, request, LIBRARY, recognizer.capabilities, now=0)
    frames = Framer(CONTRACT, THIS_SESSION).frames((spoken.audio * 32767).astype("<i2").tobytes())
    inputs = ((frame.capture_ts_ms + frame.duration_ms, Frames([frame])) for frame in frames)
    last_voiced_ms, turns = _speech_ends(spoken, 0)[-1], 0
    for at, event in drive(session, inputs, lambda job: answered(recognizer.answer(job, judge)), timed=True):
        turns += isinstance(event, SpeechStopped)
        if isinstance(event, Terminal) and event.end_ms >= last_voiced_ms:
            return Outcome(turns > 1, at - spoken.end_ms)
    return Outcome(turns > 1, np.inf)


def silence_alone(spoken: Spoken, silence_ms: int) -> Outcome:
    """Its wait leaves recognition out, which earns it a longer silence at the same wait."""
    ends = _speech_ends(spoken, silence_ms)
    return Outcome(len(ends) > 1, ends[-1] + silence_ms - spoken.end_ms)


@cache
def _speech_ends(spoken: Spoken, silence_ms: int) -> list[int]:
    """Of each turn that begins before the speech is over."""
    detector = TurnDetector(
        LIBRARY.find(VadProfile, PROFILE).derive({"silence_ms": silence_ms}), RATE, 30_000
    )
    signals = detector.push(spoken.audio[: (spoken.end_ms + HEARD_AFTER_END_MS) * RATE // 1000])
    turns = [each.turn for each in signals + detector.close("close") if each.kind in ("silence", "close")]
    return [turn.speech_end_ms for turn in turns if turn.speech_start_ms < spoken.end_ms] or [spoken.end_ms]


def compare(scenes: Sequence[Spoken], judge: Judge, recognizer: Recognizer) -> Iterator[str]:
    """The cells of one row. Silence alone gets the shortest wait that is no shorter than the judge's."""
    outcomes = [semantic(spoken, judge, recognizer) for spoken in scenes]
    waits = np.array([outcome.wait_ms for outcome in outcomes])
    yield from (f"{wait:.0f}" for wait in np.percentile(waits, [50, 90], method="nearest"))
    yield str(sum(outcome.split for outcome in outcomes))
    lags = [silence_alone(spoken, 0).wait_ms for spoken in scenes]
    for average in (np.median, np.mean):
        silence_ms = WINDOW_MS * int(np.ceil((average(waits) - average(lags)) / WINDOW_MS))
        yield f"{sum(silence_alone(spoken, silence_ms).split for spoken in scenes)} ({silence_ms} ms)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--smart-turn", help="its file, folder or hub repository")
    parser.add_argument("--judges", nargs="+", choices=JUDGES, default=list(JUDGES))
    parser.add_argument("--audio", default="", help="a pattern for the kinds to measure, such as natural")
    parser.add_argument("--every", type=int, default=2, help="takes each Nth clip, from the second")
    parser.add_argument("--cache", help="a file that keeps transcripts and their times for this model")
    args = parser.parse_args()
    engine = Settings(model=args.model, workers=1, threads=1).load_engine()
    smart_turn = SmartTurn(fetch(args.smart_turn)) if args.smart_turn else None
    speaker = Speaker(args.corpus, every=args.every)
    sentences = {"natural": list(speaker.natural()), "hesitation": list(speaker.hesitant(engine))}
    groups = {
        f"{name}, {language}": [spoken for spoken in scenes if spoken.language == language]
        for name, scenes in sentences.items()
        for language in ("en", "zh")
    }
    groups |= {"phone numbers": list(speaker.dictated()), "digits": list(speaker.natural(("digits",)))}
    groups |= {"commands": list(speaker.natural(("commands",)))}
    groups = {group: scenes for group, scenes in groups.items() if re.search(args.audio, group)}
    judges = [name for name in args.judges if smart_turn or not JUDGES[name].uses_smart_turn]
    print("| Judge | Audio | Median ms | p90 ms | Split | Silence, same median | Silence, same mean |")
    with shelve.open(args.cache) if args.cache else nullcontext({}) as memory:
        recognizer = Recognizer(engine, smart_turn, memory)
        for name in judges:
            for group, scenes in groups.items():
                cells = (name, f"{group} ({len(scenes)})", *compare(scenes, JUDGES[name], recognizer))
                print("|", " | ".join(cells), "|", flush=True)
    for name, times in recognizer.times_ms.items():
        if times:
            print(f"{name}: median {np.median(times):.0f} ms of CPU a call")


if __name__ == "__main__":
    main()
