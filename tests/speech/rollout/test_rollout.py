from collections import Counter

import pytest

from auricle.speech import events as e
from auricle.speech.database import Database
from auricle.speech.errors import AuricleError
from auricle.speech.messages import Configure
from auricle.speech.profiles import TranscriptionProfile, VadProfile
from auricle.speech.profiles.choice import SERVER_DEFAULT, Pair, Steering
from auricle.speech.rollout.breaker import WINDOW_MS, Window, Witness, find_storm
from auricle.speech.rollout.state import Change, Rollout
from auricle.speech.rollout.store import AuditLog
from auricle.speech.rollout.tally import Tallier
from tests.driver import Driver

QUICK, SLOW = (Pair(vad=VadProfile(name=f"ours-v{n}", silence_ms=ms)) for n, ms in ((1, 300), (2, 900)))
FINE = Counter(turns=10, empty=1)


def after(*changes):
    state = Rollout()
    for action, *rest in changes:
        state = state.after(
            Change(action=action, **dict(zip(("candidate", "share"), rest, strict=False))), "op"
        )
    return state


def test_a_candidate_goes_from_shadow_to_stable_and_back():
    assert after(("shadow", QUICK), ("canary",)).trial.candidate == QUICK
    promoted = (("canary", QUICK), ("promote",), ("promote", SLOW))
    assert [after(*promoted, *[("rollback",)] * n).stable for n in range(3)] == [SLOW, QUICK, Pair()]
    assert after(*promoted, ("canary", QUICK), ("rollback",)) == after(*promoted)
    for nothing_to_act_on in ("promote", "canary", "rollback"):
        with pytest.raises(AuricleError, match="no candidate"):
            after((nothing_to_act_on,))


def test_the_canary_is_a_sticky_share_that_only_grows():
    few, many = (
        {n for n in range(2_000) if state.is_chosen(f"caller {n}")}
        for state in (after(("canary", QUICK, share)) for share in (0.1, 0.5))
    )
    assert few < many and 160 < len(few) < 240 and 920 < len(many) < 1_080


def test_the_audit_log_is_the_state_after_a_restart_and_pins_names(store_url):
    audit = AuditLog(Database(store_url))
    audit.apply(Change(action="promote", candidate=QUICK, reason="Measured."), "op", 1)
    audit.apply(Change(action="safe"), "night", 2)
    impostor = Pair(vad=VadProfile(name="ours-v1", silence_ms=301))
    with pytest.raises(AuricleError, match="new version"):
        audit.apply(Change(action="canary", candidate=impostor), "op", 3)
    last, first = AuditLog(Database(store_url)).latest(10)
    assert (last.state.stable, last.state.safe_by, first.change.reason) == (QUICK, "night", "Measured.")


def test_a_rollout_replaces_defaults_but_not_a_named_profile_or_a_clients_changes():
    plain, named = Driver(vad={"threshold": 0.3}), Driver(vad_profile="vehicle-v1")
    for driver in (plain, named):
        driver.give(Steering(defaults=QUICK))
    assert (plain.session.profiles.vad.silence_ms, plain.session.profiles.vad.threshold) == (300, 0.3)
    assert named.session.profiles.vad.name == "vehicle-v1" and not named.events
    named.give(Configure(vad_profile=SERVER_DEFAULT))
    assert named.session.profiles.vad.name == "ours-v1"


def test_the_safe_profile_keeps_the_language_the_pauses_and_the_open_turn():
    driver = Driver(vad_profile="dictation", transcription={"languages": ["zh"], "hotwords": ["声网"]})
    before = driver.speak("weather").session.profiles
    driver.give(Steering(safe=True))
    vad, transcription = driver.session.profiles.vad, driver.session.profiles.transcription
    assert (vad.threshold, vad.silence_ms, transcription.partials) == (0.7, 2_000, False)
    assert (transcription.languages, transcription.hotwords) == (("zh",), ("声网",))
    driver.speak(2.5).answer(*driver.take("final"))
    assert driver.of(e.Final)[0].start_ms == driver.of(e.SpeechStarted)[0].start_ms
    driver.give(Steering())
    assert driver.session.profiles == before


def test_a_session_that_a_candidate_cannot_serve_keeps_its_profile():
    driver = Driver()
    driver.give(
        Steering(defaults=Pair(vad=VadProfile(name="x-v1", eagerness="low", turn_model="smart-turn")))
    )
    driver.give(Steering(defaults=Pair(transcription=TranscriptionProfile(name="y-v1", partials=False))))
    assert [event.transcription_profile for event in driver.events] == ["y-v1"]


def witnesses(*groups):
    return [
        Witness(owner, f"{n}.{k}", counts)
        for n, (owner, many, counts) in enumerate(groups)
        for k in range(many)
    ]


@pytest.mark.parametrize(
    ("storm", "bad"),
    [
        ("empty finals", Counter(turns=8, empty=8)),
        ("endless noise", Counter(turns=2, noise=2)),
        ("disorder", Counter({"frames:reordered": 600})),
        ("timeouts", Counter(turns=3, timeouts=2)),
    ],
)
def test_a_storm_needs_most_callers_and_one_caller_or_one_key_cannot_make_it(storm, bad):
    assert storm in find_storm(witnesses(("a", 3, bad), ("a", 2, FINE)))
    assert not find_storm(witnesses(("a", 3, bad), ("a", 3, FINE)))
    assert not find_storm([Witness("a", "one caller", bad + bad)] * 50)
    assert not find_storm(witnesses(("a", 50, bad), ("b", 1, FINE)))


def test_a_sessions_faults_are_counted_and_in_time_forgotten():
    driver, tallier, window = Driver(), Tallier(), Window()
    driver.speak("weather").answer(driver.take("partial")[0], "what is the whether")
    driver.speak(1).answer(driver.take("early")[-1], "What is the weather?", model="ear")
    driver.speak("yes", 1).answer(driver.take("early")[-1], "")
    driver.speak("yes", 1).wait(60_000)
    for event in driver.events:
        tallier.observe(event)
    counts = tallier.take(driver.session.stats).counts
    assert (counts["caption_characters:ear"], counts["caption_characters_rewritten:ear"]) == (16, 1)
    assert not tallier.take(driver.session.stats) and counts["audio_ms"] > 4_000
    window.add(counts, now=0)
    assert window.counts(WINDOW_MS) == Counter(turns=3, empty=1, timeouts=1)
    assert not window.counts(WINDOW_MS + 1)
