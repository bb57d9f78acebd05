import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest

from auricle.speech.engines import EngineOptions, batching
from auricle.speech.engines.batching import Abandoned, Batcher
from auricle.speech.engines.whisper.backend import Wanted
from auricle.speech.engines.whisper.ct2_engine.backend import Ct2Encoded, FasterWhisperEngine
from tests.recordings import scene


def behind_a_busy_lane(batcher, calls):
    """Starts the calls in order while the only lane is taken, and returns their futures."""
    taken, free = threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(calls) + 1) as pool:
        pool.submit(batcher.call, lambda _: [taken.set() or free.wait()], None)
        taken.wait()
        futures = []
        for call in calls:
            futures.append(pool.submit(call))
            while len(batcher._waiting) < len(futures) and not futures[-1].done():
                time.sleep(0.001)
        free.set()
    return futures


def test_waiting_calls_of_one_kind_share_a_batch_and_the_oldest_goes_first():
    batcher, batches = Batcher(lanes=1), []

    def double(numbers):
        batches.append(numbers)
        return [2 * number for number in numbers]

    calls = [lambda n=n: batcher.call(double, n, kind=n % 2) for n in range(1, 6)]
    assert [future.result() for future in behind_a_busy_lane(batcher, calls)] == [2, 4, 6, 8, 10]
    assert batcher.call(double, 7) == 14
    assert batches == [[1, 3, 5], [2, 4], [7]]


def test_a_bad_item_fails_alone():
    batcher = Batcher(lanes=1)

    def invert(numbers):
        return [1 / number for number in numbers]

    one, zero, two = behind_a_busy_lane(batcher, [lambda n=n: batcher.call(invert, n) for n in (1, 0, 2)])
    assert (one.result(), type(zero.exception()), two.result()) == (1, ZeroDivisionError, 0.5)


def errand(batcher, name, log, *, steps=0, **options):
    """One call of its own, like an encoder's, then `steps` that can be joined."""

    def alone(names):
        log.append(names[0].upper())
        return names

    def work():
        with batcher.errand(**options):
            batcher.call(alone, name, most=1)
            for _ in range(steps):
                batcher.call(log.join, name, most=3)

    return work


class Log(list):
    def join(self, names):
        self.append("".join(names))
        return names


def test_patient_errands_gather_and_then_keep_step_in_batches_of_at_most_the_limit():
    batcher, log = Batcher(lanes=1), Log()
    behind_a_busy_lane(batcher, [errand(batcher, name, log, steps=2, is_urgent=False) for name in "abcd"])
    assert log == ["A", "B", "C", "D", "abc", "abc", "d", "d"]


def test_an_urgent_errand_goes_first_and_keeps_its_lane_to_the_end():
    batcher, log = Batcher(lanes=1), Log()
    behind_a_busy_lane(
        batcher, [errand(batcher, name, log, steps=2, is_urgent=name == "b") for name in "abc"]
    )
    assert log == ["B", "b", "b", "A", "C", "ac", "ac"]


def test_an_abandoned_errand_ends_at_its_next_call_and_the_others_go_on():
    batcher, log = Batcher(lanes=1), Log()
    abandoned = errand(batcher, "a", log, steps=3, is_urgent=False, is_abandoned=lambda: "ab" in log)
    first, _ = behind_a_busy_lane(batcher, [abandoned, errand(batcher, "b", log, steps=3, is_urgent=False)])
    assert (log, type(first.exception())) == (["A", "B", "ab", "b", "b"], Abandoned)


def test_only_an_urgent_call_may_borrow_idle_lanes():
    def borrowable(**options):
        with batcher.errand(**options):
            return batcher.call(lambda _: [batcher.lanes_to_borrow], None)

    batcher = Batcher(lanes=3)
    assert (borrowable(is_urgent=True), borrowable(is_urgent=False)) == (2, 0)


def test_faster_whisper_gives_each_caller_in_a_batch_what_it_would_get_alone(model_cache):
    options = EngineOptions("openai/whisper-tiny", model_cache, workers=3, threads=os.cpu_count())
    backend = FasterWhisperEngine(options)._backend
    task = backend.vocabulary.task("en")

    def compare(call, *columns, sizes=(2,)):
        calls = [partial(call, *row) for row in zip(*columns, strict=True)]
        with patch.object(batching, "_run", wraps=batching._run) as run:
            together = [future.result() for future in behind_a_busy_lane(backend._model._batcher, calls)]
        assert tuple(len(batch) for (batch,), _ in run.call_args_list[1:]) == sizes
        return list(zip(together, (call() for call in calls), strict=True))

    encodings = compare(backend.encode, [scene(0.3, name, 0.2) for name in ("weather", "order")])
    for together, alone in encodings:
        np.testing.assert_allclose(together._encoding, alone._encoding, atol=0.05)
    encoded = [together for together, _ in encodings]
    for together, alone in compare(Ct2Encoded.language_probabilities, encoded):
        assert together == pytest.approx(alone, abs=1e-3)

    prompts = [task, task, [backend.vocabulary.previous, *backend.vocabulary.encode(" Hello."), *task]]
    decodings = compare(
        Ct2Encoded.decode,
        [*encoded, encoded[0]],
        prompts,
        [Wanted(limit, 2) for limit in (40, 4, 40)],
        sizes=(2, 1),
    )
    assert [together.finished for together, _ in decodings] == [True, False, True]
    assert all(together.tokens == alone.tokens for together, alone in decodings)

    texts = [together.tokens for together, _ in decodings[:2]]
    for together, alone in compare(Ct2Encoded.align, encoded, [task] * 2, texts):
        assert together.boundaries == pytest.approx(alone.boundaries, abs=1)
        assert together.probabilities == pytest.approx(alone.probabilities, abs=0.02)
