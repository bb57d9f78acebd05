"""Orders of events that a real engine would rarely produce, forced by answering jobs by hand."""

from dataclasses import replace

import pytest

from auricle.speech import events as e
from auricle.speech.contract import AudioFormat
from auricle.speech.engines import Capabilities, Transcript, Word
from auricle.speech.jobs import Result
from auricle.speech.messages import Clear, Commit, Configure, Hint
from auricle.speech.session import Connect, Disconnect, End, Frames
from tests.driver import Driver


def types(driver):
    return [event.type for event in driver.events]


def test_the_early_transcript_becomes_the_final_without_a_second_decode():
    driver = Driver().speak("yes", 0.4)
    (early,) = driver.take("early")
    driver.answer(early, "Yes.")
    driver.speak(0.4)
    assert types(driver) == ["speech.started", "transcript.early", "speech.stopped", "transcript.final"]
    assert driver.take("early", "final") == []


def test_the_early_transcript_is_withdrawn_when_speech_resumes():
    driver = Driver().speak("yes", 0.4)
    driver.answer(*driver.take("early"), "Yes.")
    driver.speak("no", 1)
    driver.answer(*driver.take("early"), "Yes, no.")
    assert types(driver)[1:] == [
        "transcript.early",
        "transcript.early_withdrawn",
        "speech.stopped",
        "transcript.final",
    ]
    assert driver.of(e.Final)[0].text == "Yes, no."


def test_an_early_result_that_speech_overtook_is_ignored():
    driver = Driver().speak("yes", 0.4)
    (overtaken,) = driver.take("early")
    driver.speak("no", 1).answer(overtaken, "Yes.")
    assert types(driver) == ["speech.started", "speech.stopped"]


def test_finals_are_released_in_spoken_order_and_once():
    driver = Driver().speak("yes", 1, "no", 1)
    first, second = driver.take("early")
    driver.answer(second, "second")
    assert driver.endings == []
    for job in (first, second, first):
        driver.answer(job, "first")
    assert [final.text for final in driver.of(e.Final)] == ["first", "second"]


def test_a_stuck_segment_times_out_and_frees_the_next():
    driver = Driver(transcription={"final_timeout_ms": 5_000}).speak("yes", 1, "no", 1)
    stuck, second = driver.take("early")
    driver.answer(second)
    driver.wait(5_000)
    driver.answer(stuck)
    assert driver.endings == ["segment.timed_out", "transcript.final"]


def test_a_failed_job_is_tried_again_and_at_last_asks_for_a_replay():
    driver = Driver().speak("yes", 1)
    for _ in range(3):
        (job,) = driver.take("early", "final")
        driver.give(Result(job.id, None, "out of memory"))
    (ending,) = driver.of(e.Terminal)
    assert (ending.type, ending.reason, ending.message) == (
        "segment.replay_required",
        "engine_failed",
        "out of memory",
    )


def test_a_result_of_an_old_epoch_is_refused_and_the_item_keeps_its_identity():
    driver = Driver().speak("yes", 1)
    (old,) = driver.take("early")
    driver.give(Connect())
    driver.answer(old, "stale")
    driver.answer(*driver.take("final"), "fresh")
    (final,) = driver.of(e.Final)
    assert (final.text, final.epoch, final.item_id) == ("fresh", 1, driver.events[0].item_id)


def test_frames_of_an_old_epoch_another_session_or_an_unknown_track_are_refused():
    driver = Driver()
    (frame,) = driver.frames(0.02)
    driver.give(Connect())
    for changes in ({}, {"stream_epoch": 1, "session_id": "cd" * 16}, {"stream_epoch": 1, "track": 1}):
        driver.give(Frames([replace(frame, **changes)]))
    assert [error.code for error in driver.events] == ["stale_epoch", "wrong_session", "unknown_track"]
    assert driver.session.ack().tracks[0].received == 0


def test_an_outage_does_not_end_the_turn():
    driver = Driver()
    frames = driver.frames("weather", 1)
    driver.send(frames[:50]).give(Disconnect())
    driver.wait(20_000)
    driver.give(Connect())
    driver.send(frames[40:], realtime=False)
    assert [stop.reason for stop in driver.of(e.SpeechStopped)] == ["silence"]


def test_a_commit_sent_again_after_a_reconnect_acts_once():
    driver = Driver(vad_profile="manual").speak("yes")
    driver.give(Commit(message_no=1))
    driver.speak("no").give(Commit(message_no=1))
    assert len(driver.of(e.SpeechStopped)) == driver.session.ack().message_no == 1


def test_a_cleared_turn_is_cancelled_and_its_audio_is_gone():
    driver = Driver().speak("weather")
    driver.give(Clear())
    driver.speak(0.1, "yes", 1)
    assert driver.of(e.Cancelled)[0].reason == "cleared"
    assert len(driver.take("early")[-1].request.audio) < 16_000


def test_a_new_transcription_profile_supersedes_the_open_item_with_all_its_audio():
    driver = Driver().speak("weather")
    driver.give(Configure(transcription={"languages": ["zh"]}))
    driver.speak(1)
    (job,) = driver.take("early")
    driver.answer(job)
    superseded, final = driver.of(e.Terminal)
    assert (superseded.superseded_by, final.start_ms, job.request.languages) == (final.item_id, 0, ("zh",))
    assert final.transcription_profile == driver.of(e.Configured)[0].transcription_profile != "balanced-v1"


def test_a_refused_configuration_changes_nothing():
    driver = Driver()
    driver.give(Configure(vad_profile="dictation", transcription={"beam_size": 99}))
    assert "beam_size" in driver.of(e.Error)[0].message
    assert driver.session.contract.vad_profile == "near-field-v1"


def test_a_stop_hint_starts_the_early_transcript_but_closes_nothing():
    driver = Driver().speak("weather")
    driver.give(Hint(speaking=False))
    assert len(driver.take("early")) == 1
    driver.speak("delivery")
    assert driver.of(e.SpeechStopped) == []


def test_a_start_hint_opens_nothing():
    driver = Driver()
    driver.give(Hint(speaking=True))
    assert driver.speak(2).events == []


def test_one_partial_is_in_flight_at_a_time():
    driver = Driver().speak("delivery")
    (job,) = driver.take("partial")
    driver.answer(job, "Please")
    assert len(driver.speak(0.1).take("partial")) == 1


def test_a_fast_sender_gets_batch_jobs_no_partials_and_back_pressure():
    driver = Driver()
    driver.send(driver.frames(45, *("seven", 1) * 16), realtime=False)
    assert [job.job_class for job in driver.jobs] == ["batch"] * 16
    assert driver.session.congested
    driver.wait(20_000)
    driver.answer(driver.take("batch")[0])
    driver.send(driver.frames("seven", 1), realtime=False)
    assert [job.job_class for job in driver.jobs] == ["batch"]


def test_a_caller_who_sent_a_burst_is_live_again_soon():
    driver = Driver()
    driver.send(driver.frames(60), realtime=False).speak(6, "yes", 1)
    assert {job.job_class for job in driver.jobs} == {"partial", "early"}


def test_what_the_engine_cannot_give_is_null():
    driver = Driver(capabilities=Capabilities()).speak("yes", 1)
    (job,) = driver.take("early")
    driver.answer(job)
    (final,) = driver.of(e.Final)
    assert not job.request.word_timestamps
    assert (final.words, final.confidence, final.speaker, final.language) == (None,) * 4


def test_word_times_are_on_the_sessions_clock_and_never_run_back():
    driver = Driver().speak(3, "weather", 1)
    driver.answer(
        *driver.take("early"), words=(Word("a", 500, 900), Word("b", 700, 600), Word("c", 950, 99_000))
    )
    (final,) = driver.of(e.Final)
    times = [ms - final.start_ms for word in final.words for ms in (word.start_ms, word.end_ms)]
    assert times == [500, 900, 900, 900, 950, final.end_ms - final.start_ms]
    assert final.start_ms > 2_500


def test_a_final_accounts_for_its_time_by_stage():
    driver = Driver(clock="unix")
    driver.now = 70  # Each frame arrives this long after its capture ends.
    frames = driver.frames(1, "weather", 1)
    driver.send(frames[:80], batch=1)
    driver.answer(*driver.take("partial"))
    driver.send(frames[80:], batch=1)
    driver.give(Result(driver.take("early")[0].id, Transcript("hi"), queue_ms=11, decode_ms=22))
    timing = driver.of(e.Final)[0].timing
    assert (timing.capture_ms, timing.network_ms, timing.queue_ms, timing.decode_ms) == (20, 70, 11, 22)
    assert 512 <= timing.vad_wait_ms <= 532
    assert 570 <= timing.first_partial_ms <= 700
    assert 970 <= timing.total_ms <= 1_070


def test_audio_is_safe_to_discard_only_once_its_final_is_out():
    driver = Driver().speak(1, "yes", 2)
    before = driver.session.ack().tracks[0]
    driver.answer(*driver.take("early"))
    after, (first, last) = driver.session.ack().tracks[0], driver.of(e.Final)[0].frame_range
    assert before.safe_to_discard <= first < last <= after.safe_to_discard < after.received == before.received


def test_a_shutdown_finishes_the_open_turn_before_closing():
    driver = Driver().speak("weather")
    driver.give(End("shutdown"))
    driver.answer(*driver.take("final"))
    assert types(driver)[-2:] == ["transcript.final", "session.closed"]


@pytest.mark.parametrize(
    ("text", "waits_ms"),
    [
        ("Yes.", range(320, 450)),
        ("好的。", range(320, 450)),
        ("Send it to the.", range(4_000, 4_200)),
        ("因为", range(4_000, 4_200)),
    ],
)
def test_semantic_end_of_turn_waits_by_what_was_said(text, waits_ms):
    driver = Driver(vad={"eagerness": "medium"}).speak("yes", 0.35)
    driver.answer(*driver.take("early"), text)
    assert driver.speak(5).of(e.Final)[0].timing.vad_wait_ms in waits_ms


def test_the_audio_format_can_change_in_mid_turn_with_the_timeline_true():
    driver, audio = Driver().speak("weather"), AudioFormat(codec="mulaw", sample_rate_hz=8_000)
    driver.give(Configure(audio=audio))
    driver.contract = driver.contract.with_audio(audio)
    driver.framer.reformat(audio)
    (stop,) = driver.speak("weather", 1).of(e.SpeechStopped)
    assert stop.end_ms == pytest.approx(2 * 2_195 + 250, abs=100)


def test_a_word_that_keeps_changing_holds_the_stable_text_up_only_for_a_while():
    driver, stable = Driver(), []
    frames, texts = driver.frames("story"), iter(("Ones up", "Once upon a", "Wants upon a time"))
    while len(stable) < 3:
        driver.send([frames.pop(0)])
        for job in driver.take("partial"):
            driver.answer(job, next(texts))
            stable.append(driver.of(e.Partial)[-1].stable_text)
    assert stable == ["", "", "Wants upon a"]
