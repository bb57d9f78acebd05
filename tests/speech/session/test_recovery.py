from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auricle.serve.deepgram.query import Query
from auricle.serve.deepgram.results import Channel
from auricle.serve.openai.items import Items
from auricle.speech import events as e
from auricle.speech.engines import Expectation, Transcript
from auricle.speech.errors import AuricleError
from auricle.speech.gate.downstream import Stored
from auricle.speech.gate.policy import Policy
from auricle.speech.gate.store import CommitStore
from auricle.speech.jobs import Result
from auricle.speech.messages import Close, Commit, Configure, Dtmf, Expect
from auricle.speech.resend import Repeats, Retained
from auricle.speech.session import Checkpoint, Connect, Frames, Store
from auricle.speech.session.offline import answered
from auricle.speech.session.store import SessionStore
from tests.driver import EVERYTHING, SESSION_ID, Driver
from tests.recordings import spoken
from tests.stores import TICKET

POLICY = Policy(name="default-v1")


class Stopwatch:
    """Says how long the speech was, so that a final shows which audio it was made from."""

    capabilities = replace(EVERYTHING, expectations=True)

    def submit(self, job):
        return answered(Result(job.id, Transcript("la " * round(len(job.request.audio) / 8_000), "en", 0.9)))


class Call:
    """A client, a store, and a session whose process dies when the test says."""

    def __init__(self, url, **fields):
        self.log = CommitStore(url)
        self.sessions, self.ticket, self.fields = SessionStore(self.log.database), TICKET, fields
        self.retained, self.repeats, self.events, self.cursor = Retained(), Repeats(), [], 0
        self.driver = Driver(Stopwatch(), policy=POLICY, **fields)
        self.driver.stores.append(Store(self.driver.session.checkpoint))
        self.say = self.driver.frames
        self.store()

    def send(self, items, *, stores=True, hears=True):
        for item in items:
            self.retained.add(item)
            is_frame = hasattr(item, "payload")
            self.driver.now += item.duration_ms if is_frame else 0
            self.driver.give(
                Frames([replace(item, stream_epoch=self.driver.session.epoch)]) if is_frame else item
            )
            if stores:
                self.store()
            if hears:
                self.hear()

    def store(self):
        while self.driver.stores:
            store = self.driver.stores.pop(0)
            if decision := self.sessions.save(self.ticket, store, 0):
                self.driver.give(Stored(decision))
            self.retained.discard(self.driver.session.ack(store.checkpoint))

    def hear(self):
        while self.driver.events:
            event = self.driver.events.pop(0)
            assert event.cursor == self.cursor + 1
            self.cursor = event.cursor
            self.events += self.repeats.whole([event])

    def reconnect(self):
        self.driver.give(Connect())

    def time_out(self, *, stores=True):
        """A turn that the engine never answers."""
        engine, self.driver.engine = self.driver.engine, None
        self.send(self.say("yes", 1))
        self.driver.wait(60_000)
        self.driver.engine, self.driver.jobs = engine, []
        if stores:
            self.store()
        self.hear()

    def crash(self, *, resends=True, hears=True):
        self.ticket, recovery = self.sessions.claim(SESSION_ID, self.cursor, 0)
        self.driver = Driver(Stopwatch(), policy=POLICY, **self.fields)
        self.driver.give(recovery)
        missing = self.retained.take_missing(self.driver.session.ack())
        self.store()
        if hears:
            self.hear()
        self.send(missing if resends else [], hears=hears)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def commits(self):
        return self.log.read(0, ["commit"], 100).decisions


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.integers(1, 220), st.integers(0, 120), st.booleans(), st.integers(0, 2)),
        min_size=1,
        max_size=4,
    )
)
def test_each_utterance_is_committed_once_wherever_the_process_dies(tmp_path_factory, crashes):
    """Before each death, for a while either the store or the client has not heard from the session."""
    call = Call(f"sqlite:///{tmp_path_factory.mktemp('log')}/log")
    frames = call.driver.frames(0.5, "weather", 1.5, "yes", 1.5, "delivery", 1.5, "yes", 1)
    whole = Driver(Stopwatch(), policy=POLICY).send(frames).of(e.Final)
    for healthy, failing, is_the_store, reconnects in crashes:
        call.send(frames[:healthy])
        for _ in range(reconnects):
            call.reconnect()
        call.send(frames[healthy:][:failing], stores=not is_the_store, hears=is_the_store)
        frames = frames[healthy + failing :]
        call.crash()
    call.send([*frames, Close()])
    assert [each.item_id for each in call.of(e.SpeechStarted)] == [each.item_id for each in whole]
    assert [each.item_id for each in call.of(e.SpeechStopped)] == [each.item_id for each in whole]
    for told in (call.commits, call.of(e.Committed), call.of(e.Final)):
        assert [each.item_id for each in told] == ["main-1", "main-2", "main-3", "main-4"]
        for now, was in zip(told, whole, strict=True):
            assert abs(now.start_ms - was.start_ms) < 100 and abs(now.end_ms - was.end_ms) < 100
    assert call.events[-1].type == "session.closed" and not call.of(e.AudioGap | e.Error)


def test_a_final_is_not_lost_if_the_process_dies_again_while_it_is_being_sent_again(tmp_path):
    call = Call(f"sqlite:///{tmp_path}/log", transcription={"partials": False, "early": False})
    call.send(call.driver.frames(*("yes", 1) * 6))
    call.send(call.driver.frames("weather", 1), hears=False)
    call.crash(hears=False)
    del call.driver.events[6:]  # The client gets only some of the decisions that come before it.
    call.hear()
    call.crash()
    assert len(call.of(e.Final)) == len(call.of(e.Committed)) == 7


def test_an_epoch_that_never_reached_the_store_is_not_used_again(store_url):
    call = Call(store_url)
    call.reconnect()
    call.send(call.say("yes", 1), stores=False)
    call.crash()
    assert (len(call.of(e.Final)), len(call.commits)) == (1, 1)
    assert call.driver.session.epoch > call.of(e.Final)[0].epoch == 1


def test_a_recovery_that_never_reached_the_store_had_its_own_epoch(store_url):
    sessions = Call(store_url).sessions
    first, second = (sessions.claim(SESSION_ID, 0, 0)[1].checkpoint.epoch for _ in range(2))
    assert second > first + 1


def test_an_item_that_timed_out_unstored_ends_once(tmp_path):
    call = Call(f"sqlite:///{tmp_path}/log")
    call.time_out(stores=False)
    call.crash()
    call.send(call.say("weather", 1))
    assert [ending.type for ending in call.of(e.Terminal)] == ["segment.timed_out", "transcript.final"]
    channel = Channel(Query(keyterm=[], keywords=[], interim_results=True), 0, 1, {})
    messages = [message for event in call.events for message in channel.translate(event)]
    assert sum(message.get("is_final", False) for message in messages) == 1


def test_the_turn_after_a_lost_one_is_held_across_a_recovery(store_url):
    call = Call(store_url)
    call.time_out()
    call.reconnect()
    call.crash()
    call.send(call.say("yes", 1, "yes", 1))
    assert [decision.verdict for decision in call.of(e.Decision)] == ["confirm", "commit"]


def test_the_rest_of_a_cut_turn_is_held_across_a_recovery(tmp_path):
    call = Call(f"sqlite:///{tmp_path}/log", vad={"max_segment_ms": 3_000})
    frames = call.say(spoken("story")[:64_000], 1)
    call.send(frames[:160])
    call.crash()
    call.send(frames[160:])
    assert [decision.verdict for decision in call.of(e.Decision)] == ["confirm", "confirm"]


@pytest.mark.parametrize("pause_s", [0, 1])
@pytest.mark.parametrize("hears", [True, False])
def test_a_commit_whose_turn_is_stored_is_not_answered_again(tmp_path, pause_s, hears):
    call = Call(f"sqlite:///{tmp_path}/log", vad_profile="manual")
    call.send([*call.say("yes", pause_s), Commit(message_no=1)], hears=hears)
    call.send([*call.say("weather"), Commit(message_no=2)], stores=False, hears=False)
    call.crash()
    items = Items(beta=False)
    items.manual = True
    told = [message["type"].split(".")[-1] for event in call.events for message in items.translate(event)]
    assert (told.count("committed"), told.count("completed"), len(call.commits)) == (2, 2, 2)


def test_an_expectation_outlives_the_process_but_not_its_answer(tmp_path):
    call = Call(f"sqlite:///{tmp_path}/log")
    call.driver.give(Expect(kind="yes_no"))  # As an agent posts it: the caller's side will not resend it.
    call.store()
    call.crash()
    call.send([*call.say("yes", 1, "yes", 0.4), Expect(kind="yes_no", message_no=1), *call.say(1)])
    call.crash()
    call.send(call.say("yes", 1))
    assert [final.expected for final in call.of(e.Final)] == [*[Expectation("yes_no")] * 2, None]


def test_a_checkpoint_without_the_later_fields_is_taken_over(tmp_path):
    call = Call(f"sqlite:///{tmp_path}/log")
    call.send([Expect(kind="digits"), *call.say(0.1)])
    later = {"aftermaths": True, "marks": {0: {"message_no": True, "expect": {"length", "card"}}}}
    checkpoint = call.driver.session.checkpoint
    stored = Checkpoint.model_validate_json(checkpoint.model_dump_json(exclude=later))
    assert stored == checkpoint.model_copy(update={"aftermaths": {}})


def test_settings_and_messages_take_effect_once_across_a_recovery(store_url):
    call = Call(store_url, vad_profile="manual")
    say = call.say
    call.send([Configure(transcription={"languages": ["en"]}), *say("yes"), Commit(), *say(0.5)])
    call.send([Expect(kind="digits"), *say("weather"), Dtmf(digit="5"), *say(0.2)])
    call.crash()
    reconciler = call.driver.session.tracks[0].reconciler
    assert (reconciler.expectation, reconciler.language) == (Expectation("digits"), "en")
    assert call.driver.session.profiles.transcription.languages == ("en",)
    call.send([Commit()])
    assert (len(call.commits), len(call.of(e.KeyPressed))) == (2, 1)


@pytest.mark.parametrize("then", ["speaks on", "closes"])
def test_audio_that_is_not_resent_ends_as_replay_required(tmp_path, then):
    call = Call(f"sqlite:///{tmp_path}/log")
    call.send(call.driver.frames("yes", 1.5, "weather"))
    later = call.driver.frames(2, "yes", 1.5) if then == "speaks on" else []
    call.crash(resends=False)
    call.send([*later, Close()])
    expected = ["transcript.final", "segment.replay_required", *["transcript.final"] * bool(later)]
    assert [ending.type for ending in call.of(e.Terminal)] == expected
    assert call.of(e.ReplayRequired)[0].item_id == call.of(e.SpeechStarted)[1].item_id


def test_a_process_that_was_replaced_can_commit_nothing(store_url):
    call = Call(store_url)
    call.send(call.driver.frames("yes", 1), stores=False)
    call.sessions.claim(SESSION_ID, 0, 0)
    with pytest.raises(AuricleError, match="taken the session over"):
        call.store()
    assert call.commits == []


def test_a_long_silence_need_not_be_kept(tmp_path):
    call = Call(f"sqlite:///{tmp_path}/log")
    call.send(call.driver.frames(17))
    assert 0 < len(call.retained.take_missing(Driver().session.ack())) < 150


def test_nothing_of_a_session_is_left_once_it_is_forgotten_or_expires(store_url):
    for end in (lambda call: call.sessions.forget(TICKET), lambda call: call.sessions.prune(1)):
        call = Call(store_url)
        call.send(call.driver.frames("yes", 1))
        assert call.sessions.find(SESSION_ID) == TICKET
        end(call)
        assert call.sessions.find(SESSION_ID) is None
        assert Call(store_url).sessions.claim(SESSION_ID, 0, 0)[1].missed == ()
        call.sessions.prune(1)
