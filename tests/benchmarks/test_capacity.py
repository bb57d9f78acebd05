from math import inf

import pytest

from benchmarks.capacity.results import bounds, next_count
from benchmarks.capacity.scoring import Call, Text, final_delay, score, transcript
from benchmarks.capacity.script import FRAME_S, PAUSE_S, Utterance, write_script
from tests.recordings import CLIPS

FIRST, SECOND = Utterance(CLIPS["weather"], 1, 6), Utterance(CLIPS["delivery"], 8, 11)


def final(at_s, start_s, end_s, text="text"):
    return Text(at_s, start_s, end_s, text, final=True)


def call(delay_s=0.5, captions=(2, 3.5, 5), failure=""):
    partials = [Text(at_s, 0.8, at_s - 0.2, "text", final=False) for at_s in captions]
    return Call([FIRST], partials + [final(6 + delay_s, 0.8, 6.1)] * (delay_s < inf), failure)


@pytest.mark.parametrize(
    ("texts", "delay_s"),
    [
        ([final(6.5, 0.8, 6.1), final(11.5, 5.9, 11.1)], 0.5),
        ([final(5.9, 0.8, 5.2), final(7, 5.6, 6.1)], 1),
        ([final(12, 0.8, 11.1)], 6),
        ([final(4, 0.8, 3.3), final(11.5, 7.8, 11.1)], inf),
        ([Text(6.2, 0.8, 6.1, "text", final=False)], inf),
    ],
    ids=["the next one's starts early", "split", "run together", "its end is lost", "only a caption"],
)
def test_a_final_is_late_until_the_end_of_the_speech_is_in_one(texts, delay_s):
    assert final_delay(FIRST, texts) == pytest.approx(delay_s)


@pytest.mark.parametrize(
    ("captions", "wait_s"), [((2, 3.5, 5), 1.5), ((3.5, 5), 2.5), ((2, 4.5), 2.5), ((2, 3), 3), ((), 5)]
)
def test_the_wait_for_a_caption_runs_from_the_start_of_speech_to_its_end(captions, wait_s):
    result = score([call(captions=captions)])
    assert (result.longest_wait_p90, result.holds) == (wait_s, wait_s <= 2)


def test_a_late_caption_of_the_utterance_before_is_not_a_caption():
    assert score([Call([SECOND], [final(9, 0.8, 6.1), final(11.5, 7.8, 11.1)])]).longest_wait_p90 == 3


@pytest.mark.parametrize("one", [call(delay_s=1.3), call(delay_s=inf), call(failure="busy")])
def test_one_slow_unanswered_or_refused_caller_in_twenty_fails_the_step(one):
    assert score([call()] * 19).holds
    result = score([call()] * 19 + [one])
    assert (result.final_p90, result.holds) == (0.5, False)


def test_only_the_scored_utterances_finals_are_in_the_transcript():
    texts = [final(6.5, 0.8, 6.1, " one"), final(11.5, 7.8, 11.1, " two"), final(17, 12.8, 16, " three")]
    assert (transcript([SECOND], texts), transcript([FIRST, SECOND], texts)) == (" two", " one two")


@pytest.mark.parametrize("capacity", [0, 1, 5, 15, 16, 21, 40])
def test_the_search_finds_the_capacity_in_a_few_steps(capacity):
    held = {}
    while count := next_count(held, first=16):
        held[count] = count <= capacity
    assert capacity / 1.15 <= bounds(held)[0] <= capacity
    assert len(held) <= 6


def test_a_script_leaves_the_pause_between_speech_and_speech():
    script = write_script([CLIPS["weather"], CLIPS["delivery"]], 24_000)
    first, second = script.utterances
    assert second.start_s - first.end_s == pytest.approx(PAUSE_S, abs=FRAME_S)
    assert len(script.frames) * FRAME_S == pytest.approx(second.end_s + PAUSE_S / 2, abs=FRAME_S)
    assert {len(frame) for frame in script.frames} == {960}
