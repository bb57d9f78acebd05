"""What must hold however frames and results are duplicated, delayed, lost and reordered."""

from dataclasses import replace
from itertools import pairwise
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from auricle.speech import events as e
from auricle.speech.engines import Transcript, Word
from auricle.speech.jobs import Result
from auricle.speech.messages import Clear, Close, Commit, Configure, Hint
from auricle.speech.session import Connect, Disconnect, Frames
from auricle.speech.session.states import TRANSITIONS, State
from tests.driver import Driver

FRAMES = Driver().frames(0.3, "yes", 0.8, "weather", 0.4, "no", 0.7, "seven", 0.7, "delivery", "sixes", 0.8)
OPTIONS = {
    "vad": {"max_segment_ms": 3_000},
    "transcription": {"final_timeout_ms": 4_000, "max_missing_ms": 200},
}
MESSAGES = [
    Commit(),
    Clear(),
    Hint(speaking=True),
    Hint(speaking=False),
    Configure(vad={"mode": "manual"}),
    Configure(vad={"mode": "server", "silence_ms": 0}),
    Configure(transcription={"prompt": "a"}),
    Configure(transcription={"prompt": "b", "early": False}),
]


def stormy_session(random):
    """The text of each result names the epoch and item that it was asked for."""
    driver = Driver(**OPTIONS)
    late, asked = [], []

    def answer_some():
        asked.extend((job, driver.session.epoch) for job in driver.jobs)
        driver.jobs.clear()
        for job, epoch in random.sample(asked[-6:], min(len(asked), random.randrange(4))):
            text = f"{epoch} {job.request.utterance_id}"
            words = tuple(Word("w", random.randrange(-99, 4_000), random.randrange(4_000)) for _ in range(3))
            transcript = random.choices([Transcript(text, words=words), Transcript(""), None], [8, 1, 2])[0]
            before = len(driver.events)
            driver.give(Result(job.id, transcript))
            assert epoch == driver.session.epoch or len(driver.events) == before, (
                "a stale result had an effect"
            )

    for start in range(0, len(FRAMES), 6):
        batch = [replace(frame, stream_epoch=driver.session.epoch) for frame in FRAMES[start : start + 6]]
        match random.choices(["whole", "lost", "late", "shuffled"], [14, 1, 2, 3])[0]:
            case "lost":
                batch = []
            case "late":
                late, batch = late + batch, []
            case "shuffled":
                batch = random.sample(batch + late + batch[:2], len(batch + late) + 2)
                late = []
        driver.wait(random.choices([120, 1_500, 5_000], [40, 1, 1])[0])
        driver.give(Frames(batch))
        answer_some()
        if random.random() < 0.15:
            driver.give(random.choice([Connect(), Connect(), Disconnect(), *MESSAGES]))
            answer_some()
    driver.give(Close())
    answer_some()
    driver.wait(200_000)
    return driver


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_every_segment_ends_once_and_in_order(random):
    driver = stormy_session(random)
    events, terminals, finals = driver.events, driver.of(e.Terminal), driver.of(e.Final)

    assert [event.cursor for event in events] == list(range(1, len(events) + 1))
    assert [event.epoch for event in events] == sorted(event.epoch for event in events)
    assert driver.of(e.Closed) == [events[-1]]
    assert [event.item_id for event in terminals] == [event.item_id for event in driver.of(e.SpeechStarted)]
    assert len({event.item_id for event in terminals}) == len(terminals)
    for terminal in terminals:
        assert (
            terminal == [event for event in driver.of(e.ItemEvent) if event.item_id == terminal.item_id][-1]
        )

    assert all(final.text.endswith(final.idempotency_key) for final in finals)
    times = [
        ms
        for final in finals
        for ms in (final.start_ms, *(t for w in final.words for t in (w.start_ms, w.end_ms)), final.end_ms)
    ]
    assert times == sorted(times)

    for early, following in pairwise(event for event in events if isinstance(event, e.ItemEvent)):
        if isinstance(early, e.Early) and following.item_id == early.item_id:
            assert not isinstance(following, e.Caption), "an early transcript was replaced, not withdrawn"


@settings(max_examples=10)
@given(st.integers())
def test_the_same_inputs_give_the_same_events(seed):
    assert stormy_session(Random(seed)).events == stormy_session(Random(seed)).events


def utterances(frames, reconnect=lambda: False):
    """The audio that each final was made from."""
    driver, audio = Driver(transcription={"partials": False}), {}
    for frame in frames:
        if reconnect():
            driver.give(Connect())
        driver.send([frame], realtime=False)
        driver.wait(5)
        for job in driver.take("early", "final", "batch"):
            audio[job.id] = job.request.audio.tobytes()
            driver.answer(job, job.id)
    return [(final.item_id, audio[final.text]) for final in driver.of(e.Final)]


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_disorder_within_the_bound_and_reconnects_change_no_utterance(random):
    arrivals = FRAMES + random.sample(FRAMES, 100)
    arrivals.sort(key=lambda frame: frame.sequence_no + random.uniform(0, 10))
    assert utterances(arrivals, lambda: random.random() < 0.02) == utterances(FRAMES) != []


def test_every_state_can_be_reached_and_can_reach_an_end():
    def reachable(state):
        found = {state}
        while more := {after for before in found for after in TRANSITIONS[before].values()} - found:
            found |= more
        return found

    assert reachable(State.CAPTURING) == set(State)
    assert all(any(not TRANSITIONS[end] for end in reachable(state)) for state in State)
