"""What an expectation mends, what it must leave alone, and what it costs.

python -m benchmarks.expectations CORPUS
"""

import argparse
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from auricle.speech.engines import Capabilities, Engine, Expectation, Request, Transcript
from auricle.speech.entities.numerals import only_digits
from auricle.speech.jobs import Job, Result
from auricle.speech.session.offline import answered
from auricle.speech.settings import Settings
from auricle.speech.text.spelling import spelling_of

from .accuracy import finals
from .corpus import Clip, read_clips

HARDEST_SPEAKERS = ("jackson", "nicolas", "yweweler")
DIGITS, YES_NO = Expectation("digits"), Expectation("yes_no")
MENU = Expectation("words", ("sales", "billing", "support"))
HINTS = {"digits": DIGITS, "yes or no": YES_NO, "sales, billing, support": MENU}


@dataclass(frozen=True)
class Dictation(Clip):
    """One speaker's digits in a row."""

    parts: tuple[tuple[Clip, float], ...]
    """Each with the seconds of silence after it."""

    def audio(self, rate: int = 16_000) -> np.ndarray:
        return np.concatenate([np.pad(clip.audio(rate), (0, int(gap * rate))) for clip, gap in self.parts])


@dataclass(frozen=True)
class Heard:
    text: str
    confidence: float
    ms: list[float]


class Listener:
    """Cuts clips as a session does, then gives each turn to the engine with or without an expectation."""

    def __init__(self, engine: Engine) -> None:
        self.capabilities: Capabilities = engine.capabilities
        self._engine = engine
        self._requests: list[Request] = []
        self._turns: dict[str, list[Request]] = {}

    def submit(self, job: Job) -> Future[Result]:
        self._requests.append(job.request)
        return answered(Result(job.id, Transcript("")))

    def hear(self, clip: Clip, expect: Expectation | None) -> Heard:
        if clip.id not in self._turns:
            self._turns[clip.id] = self._requests = []
            finals(clip, self)
        transcripts, ms = [], []
        for request in self._turns[clip.id]:
            started = time.process_time()
            transcripts.append(self._engine.transcribe(replace(request, expect=expect)))
            ms.append(1000 * (time.process_time() - started))
        confidence = min((each.confidence for each in transcripts if each.confidence), default=0)
        return Heard(" ".join(each.text for each in transcripts).strip(), confidence, ms)


def dictations(digits: Sequence[Clip], count: int) -> list[Clip]:
    """Of 2 to 11 digits. Every fourth begins with one digit said three times."""
    random, speakers = np.random.default_rng(0), sorted({clip.labels["speaker"] for clip in digits})
    made: list[Clip] = []
    for index in range(count):
        own = [clip for clip in digits if clip.labels["speaker"] == speakers[index % len(speakers)]]
        clips = [own[at] for at in random.integers(len(own), size=random.integers(2, 10))]
        clips = clips[:1] * 2 * (index % 4 == 0) + clips
        parts = tuple((clip, random.uniform(0.03, 0.25)) for clip in clips)
        text = " ".join(clip.text for clip in clips)
        made.append(Dictation(f"dictation-{index}", Path(), text, "en", clips[0].labels, parts))
    return made


def meaning(text: str) -> str:
    """The same for "Seven." and "7"."""
    return only_digits(text) or spelling_of(text)


def typical_ms(heard: Sequence[Heard]) -> str:
    return f"{median(ms for each in heard for ms in each.ms):.0f}"


def show_answers(listener: Listener, name: str, clips: Sequence[Clip], expect: Expectation) -> None:
    plain, hinted = ([listener.hear(clip, hint) for clip in clips] for hint in (None, expect))
    wrong_before, wrong = (
        [each for each, clip in zip(heard, clips, strict=True) if meaning(each.text) != meaning(clip.text)]
        for heard in (plain, hinted)
    )
    right = median(each.confidence for each in hinted if each not in wrong)
    mistaken = f"{max(each.confidence for each in wrong):.2f}" if wrong else ""
    errors = " | ".join(f"{100 * len(each) / len(clips):.1f} %" for each in (wrong_before, wrong))
    times = f"{typical_ms(plain)} → {typical_ms(hinted)}"
    print(f"| {name} | {len(clips)} | {errors} | {right:.2f} | {mistaken} | {times} |", flush=True)


def show_others(listener: Listener, name: str, clips: Sequence[Clip]) -> None:
    plain = [listener.hear(clip, None) for clip in clips]
    cells = []
    for expect in HINTS.values():
        hinted = [listener.hear(clip, expect) for clip in clips]
        changed = sum(meaning(a.text) != meaning(b.text) for a, b in zip(plain, hinted, strict=True))
        cells.append(f"{changed} changed, {typical_ms(hinted)} ms")
    with_text = sum(bool(each.text) for each in plain)
    print(f"| {name} | {len(clips)} | {with_text} with text, {typical_ms(plain)} ms | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--engine", default="auto")
    args = parser.parse_args()
    listener = Listener(Settings(engine=args.engine, model=args.model, workers=1, threads=1).load_engine())
    digits, commands, telephone, mandarin, noise = (
        read_clips(args.corpus / name) for name in ("digits", "commands", "telephone", "mandarin", "noise")
    )
    hardest = [clip for clip in digits if clip.labels["speaker"] in HARDEST_SPEAKERS]

    print("| Answers | Clips | Wrong without | Wrong with the hint ", end="")
    print("| Median confidence if right | Highest if wrong | Median CPU ms |\n|---|---|---|---|---|---|---|")
    show_answers(
        listener, "digits, three easier speakers", [clip for clip in digits if clip not in hardest], DIGITS
    )
    show_answers(listener, "digits, three harder speakers", hardest, DIGITS)
    show_answers(listener, "strings of their digits", dictations(hardest, 30), DIGITS)
    names = Expectation("words", tuple(sorted({clip.text for clip in commands})))
    show_answers(listener, "commands, under their list", commands, names)

    print(f"\n| Something else | Clips | No hint | {' | '.join(HINTS)} |\n|---|---|---|---|---|---|")
    show_others(listener, "commands", commands)
    show_others(listener, "telephone", telephone[::3])
    show_others(listener, "mandarin", mandarin[::8])
    show_others(listener, "noise", [clip for clip in noise if not clip.labels.get("may_contain_voices")])


if __name__ == "__main__":
    main()
