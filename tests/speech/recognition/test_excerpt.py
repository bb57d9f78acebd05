from dataclasses import replace

import pytest

from auricle.speech.engines import Transcript, Word
from auricle.speech.engines.streams import Stream
from auricle.speech.events import Partial
from auricle.speech.jobs import Result
from auricle.speech.recognition.excerpt import Excerpts
from tests.driver import EVERYTHING, Driver
from tests.passes import alone
from tests.recordings import spoken


class Slowed(Stream):
    """A session on a busy transcriber, whose model hears what the test says, a word each 200 ms."""

    def __init__(self):
        self.driver, self._excerpts = Driver(), Excerpts(self, EVERYTHING)
        self.driver.give(Result("of another turn", None, slowdown=2))

    async def read(self, request):
        self.request = request
        words = (Word(word, 200 * n, 200 * n + 200) for n, word in enumerate(self._text.split()))
        return Transcript(self._text, words=tuple(words) if request.word_timestamps else None)

    def answer(self, job_class, text):
        """Returns how many ms of audio the model got."""
        (job,), self._text = self.driver.take(job_class), text
        heard = alone(self._excerpts.read(replace(job.request, hasty=job_class == "partial")))
        self.driver.give(Result(job.id, heard, slowdown=2))
        return len(self.request.audio) / 16


def test_slowed_partials_hear_only_the_end_and_the_final_hears_it_all():
    driver = (slowed := Slowed()).driver
    frames = driver.frames("story")
    driver.send(frames[:55])
    first_ms = slowed.answer("partial", "Once upon a time")
    driver.send(frames[55:115])
    assert slowed.answer("partial", "a time there was") == pytest.approx(first_ms + 1_200 - 400, abs=100)
    assert slowed.request.draft == "a time"
    assert [(each.text, each.stable_text) for each in driver.of(Partial)] == [
        ("Once upon a time", "Once upon a"),
        ("Once upon a time there was", "Once upon a time there"),
    ]
    driver.close()
    assert (slowed.answer("final", "Once."), slowed.request.draft) == (115 * 20, "Once upon a time there was")


def test_after_a_withdrawn_early_transcript_a_slowed_partial_begins_at_the_pause():
    driver = (slowed := Slowed()).driver
    driver.speak("weather", 0.3)
    slowed.answer("early", "How is the weather?")
    driver.speak(spoken("story")[:24_000])
    assert slowed.answer("partial", "the old man") == pytest.approx(1_250, abs=100)
    assert driver.of(Partial)[-1].text == "How is the weather the old man"
