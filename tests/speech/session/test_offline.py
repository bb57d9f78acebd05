from concurrent.futures import Future
from itertools import pairwise

import pytest

from auricle.speech.engines import Transcript
from auricle.speech.evaluation.caption_sample import FIRST_JOBS, LATER_TURNS, CaptionSample
from auricle.speech.events import Caption, Final, SpeechStopped, Terminal
from auricle.speech.jobs import Result
from auricle.speech.messages import Close, Open
from auricle.speech.session import Frames, Session
from auricle.speech.session.offline import answered, drive
from auricle.speech.session.reconciler import MAX_HURRIED_BACKLOG
from tests.driver import EVERYTHING, LIBRARY, PCM, SESSION_ID, Driver


def played(*parts, is_recording=False):
    """A session and its inputs. A recording's all come at one time."""
    session = Session(SESSION_ID, Open(contract=PCM), LIBRARY, EVERYTHING, 0, is_recording=is_recording)
    frames, frame_ms = Driver().frames(*parts), 0 if is_recording else 20
    inputs = [(frame_ms * (at + 5), Frames(frames[at : at + 5])) for at in range(0, len(frames), 5)]
    return session, [*inputs, (inputs[-1][0], Close())]


class Engine:
    def __init__(self, decode_ms=0):
        self.jobs, self._decode_ms = [], decode_ms

    def __call__(self, job):
        self.jobs.append(job)
        return answered(Result(job.id, Transcript("hello", "en"), decode_ms=self._decode_ms))


def times(events, kind):
    return [at for at, event in events if isinstance(event, kind)]


def test_without_captions_each_turn_is_heard_once_as_work_that_is_never_dropped():
    events = list(drive(*played("weather", 0.3, "delivery", 1, "yes", 1), engine := Engine()))
    assert (len(times(events, Final)), times(events, Caption)) == (2, [])
    assert [(job.job_class, job.expires_in_ms) for job in engine.jobs] == [("batch", None)] * 2


@pytest.mark.parametrize("has_captions", [True, False])
def test_timed_jobs_take_their_time_from_the_pause_on(has_captions):
    def wait_ms(**options):
        events = list(
            drive(
                *played("yes", 2),
                Engine(550),
                has_captions=lambda job: has_captions and not job.request.partial,
                **options,
            )
        )
        return times(events, Final)[0] - times(events, SpeechStopped)[0]

    assert wait_ms() == 0 and 100 < wait_ms(timed=True) < 400


def test_timed_jobs_run_one_after_another_and_may_come_too_late():
    events = list(drive(*played(*("yes", 1) * 3), Engine(4_000), timed=True))
    assert [later - at for at, later in pairwise(times(events, Final))] == [4_000] * 2
    late = drive(*played("yes", 1), Engine(100_000), timed=True)
    assert [event.type for _, event in late if isinstance(event, Terminal)] == ["segment.timed_out"]


def test_a_recording_has_many_jobs_out_after_its_first_and_leaving_cancels_them():
    def submit(job):
        futures.append(future := engine(job) if len(futures) < 2 else Future())
        return future

    engine, futures = Engine(), []
    events = drive(*played(*("yes", 1) * 20, is_recording=True), submit)
    finals = (event for _, event in events if isinstance(event, Final))
    assert (next(finals).item_id, len(futures)) == ("main-1", 1)
    assert (next(finals).item_id, len(futures)) == ("main-2", 1 + MAX_HURRIED_BACKLOG)
    assert engine.jobs[1].request.previous_language == "en"
    events.close()
    assert all(future.cancelled() for future in futures[2:])


def test_a_sample_has_the_first_turns_captions_and_then_few_but_every_final():
    def captioned(takes_all):
        inputs = played(*("yes", 0.8) * (LATER_TURNS + 2))
        events = [event for _, event in drive(*inputs, Engine(), has_captions=CaptionSample(takes_all))]
        finals = [event for event in events if isinstance(event, Final)]
        shown = {event.item_id for event in events if isinstance(event, Caption)}
        return [(final.start_ms, final.end_ms) for final in finals], [
            final.item_id in shown for final in finals
        ]

    (spans, every), (same_spans, sample) = captioned(True), captioned(False)
    first = sample.index(False)
    assert spans == same_spans and every == [True] * (LATER_TURNS + 2)
    assert first >= FIRST_JOBS / 3 and sample[first:] == [False] * (LATER_TURNS - first) + [True, False]
