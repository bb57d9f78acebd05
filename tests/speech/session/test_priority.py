"""Whose work goes first follows from the kind of session, and not from how fast its audio comes."""

from auricle.speech.messages import Commit
from auricle.speech.session import End
from tests.driver import Driver
from tests.speech.scheduling.test_scheduler import Bench


def push_to_talk(driver):
    """Sends a turn of over 7 s at once, and returns the jobs for its final."""
    driver.send(driver.frames("weather", "delivery", "order"), realtime=False).give(Commit())
    return driver.take("early", "final", "batch")


def upload():
    driver = Driver()
    driver.session = driver.start.model_copy(update={"is_recording": True}).session()
    return driver


def test_a_turn_that_is_sent_at_once_goes_before_an_upload_under_live_load():
    driver, bench = Driver(vad_profile="manual-v1"), Bench()
    for number in range(16):
        bench.add("batch", str(number), session="upload")
    for _ in range(8):  # Much more in all than tells a recording.
        (job,) = push_to_talk(driver)
        assert len(job.request.audio) > 7 * 16_000
        bench.add("partial", "caption")
        bench.add(job.job_class, "turn")
        assert bench.run(steps=2, seconds=0.3)[-2:] == ["TURN", "CAPTION"]
        driver.answer(job)
        driver.wait(8_000)


def test_a_recording_that_is_sent_as_a_call_becomes_batch_work():
    driver = Driver()
    driver.send(driver.frames(*("yes", 9) * 5), realtime=False)
    assert [job.job_class for job in driver.take("final", "batch")][-2:] == ["final", "batch"]


def test_an_upload_is_batch_work_from_its_first_word_and_stops_when_it_is_ended():
    driver = upload().speak("weather", 1, "yes")
    assert [job.job_class for job in driver.jobs] == ["batch"]
    driver.give(End("requested"))
    assert driver.session.closed and not driver.take("batch")
    assert driver.endings == ["segment.cancelled"] * 2
