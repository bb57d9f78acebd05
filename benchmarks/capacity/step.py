"""Measures one number of callers on a running server."""

import asyncio
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from ..corpus import Clip, error_rate
from .dialects import Dialect
from .load import TICK_S, Caller, connected, speak
from .results import Step
from .scoring import Call, final_delay, score, transcript
from .script import FRAME_S, PAUSE_S, shuffled, write_script
from .usage import Cores, Meter, memory_mb, wait_until_quiet

STAGGER_S = 8  # About one utterance and its pause.
GRACE_S = 10  # After this, the last utterances' finals are missing.
IDLE_S = 3
LEAVING_S = 6  # Until then Auricle counts on the callers of the step before, and may refuse new ones.


@dataclass(frozen=True)
class Plan:
    model: str
    clip_set: str
    clips: Sequence[Clip]
    reference: Mapping[str, str]
    seconds: float

    @property
    def language(self) -> str:
        return self.clips[0].language or "en"


class Bench:
    def __init__(self, system: str, dialect: type[Dialect], port: int, pid: int, plan: Plan) -> None:
        """Warms the server with one caller, and measures what it costs idle."""
        self._system, self._dialect, self._pid, self._plan = system, dialect, pid, plan
        self._url = f"ws://127.0.0.1:{port}"
        self._peak = 0
        self._alone: dict[str, str] | None = None
        if dialect.any_pace:
            call = self._hear_at_once(plan.clips)
            self._alone = {each.clip.id: transcript([each], call.texts) for each in call.utterances}
        else:
            self._hear_at_once(plan.clips[:1])
        wait_until_quiet(pid)
        meter = Meter(pid)
        time.sleep(IDLE_S)
        self._idle_cores, self._idle_memory_mb = meter.read(), memory_mb(pid)

    def step(self, count: int) -> Step:
        """Scores the utterances that end while all the callers are on the line."""
        plan, callers = self._plan, []
        all_began_s = STAGGER_S * (count - 1) / count
        for number in range(count):
            delay_s = FRAME_S * round(STAGGER_S * number / count / FRAME_S) + TICK_S * number
            script = write_script(shuffled(plan.clips, number), self._dialect.rate, plan.seconds + GRACE_S)
            callers.append(caller := Caller(self._dialect(plan.language), script, delay_s))
            caller.call.utterances = [
                each for each in script.utterances if all_began_s <= delay_s + each.end_s <= plan.seconds
            ]
        cores, memory = asyncio.run(self._run(callers, all_began_s))
        self._peak = max(self._peak, count)  # A server keeps the memory of its busiest step for a while.
        calls = [caller.call for caller in callers]
        for failure in {call.failure for call in calls} - {""}:
            print(f"A caller was cut off: {failure}", file=sys.stderr)
        return Step(
            system=self._system,
            model=plan.model,
            clip_set=plan.clip_set,
            callers=count,
            seconds=plan.seconds,
            score=score(calls),
            error=self._error(calls, lambda call: transcript(call.utterances, call.texts)),
            error_alone=self._alone and self._error(calls, _looked_up(self._alone)),
            error_reference=self._error(calls, _looked_up(plan.reference)),
            cores=cores,
            idle_cores=self._idle_cores,
            mb_per_caller=(memory - self._idle_memory_mb) / self._peak,
            idle_memory_mb=self._idle_memory_mb,
        )

    async def _run(self, callers: Sequence[Caller], all_began_s: float) -> tuple[Cores, float]:
        await asyncio.sleep(LEAVING_S if self._peak else 0)
        await asyncio.to_thread(wait_until_quiet, self._pid)
        async with connected(callers, self._url):
            await asyncio.to_thread(wait_until_quiet, self._pid)
            speaking = asyncio.create_task(speak(callers))
            await asyncio.sleep(all_began_s)
            meter = await asyncio.to_thread(Meter, self._pid)
            await asyncio.sleep(self._plan.seconds - all_began_s)
            cores = await asyncio.to_thread(meter.read)
            await asyncio.sleep(PAUSE_S)
            for _ in range(GRACE_S - PAUSE_S):  # The load stays on while finals are awaited.
                if not any(_awaits_final(caller.call) for caller in callers):
                    break
                await asyncio.sleep(1)
            speaking.cancel()
            return cores, await asyncio.to_thread(memory_mb, self._pid)

    def _hear_at_once(self, clips: Sequence[Clip]) -> Call:
        script = write_script(clips, self._dialect.rate)
        caller = Caller(self._dialect(self._plan.language), script)

        async def hear() -> None:
            async with connected([caller], self._url):
                caller.send(slice(None))
                heard, waited_s = 0, 0
                while _awaits_final(caller.call) and waited_s < 2 * GRACE_S:
                    await asyncio.sleep(1)
                    waited_s = waited_s + 1 if heard == len(caller.call.texts) else 0
                    heard = len(caller.call.texts)
                await asyncio.sleep(1)

        asyncio.run(hear())
        if caller.call.failure:
            raise RuntimeError(f"{self._system} refused one caller: {caller.call.failure}")
        return caller.call

    def _error(self, calls: Sequence[Call], heard: Callable[[Call], str]) -> float:
        calls = [call for call in calls if call.utterances]
        said = [" ".join(each.clip.text for each in call.utterances) for call in calls]
        return error_rate(said, [*map(heard, calls)], self._plan.language)


def _looked_up(transcripts: Mapping[str, str]) -> Callable[[Call], str]:
    return lambda call: " ".join(transcripts[each.clip.id] for each in call.utterances)


def _awaits_final(call: Call) -> bool:
    return not call.failure and any(final_delay(each, call.texts) == inf for each in call.utterances[-1:])
