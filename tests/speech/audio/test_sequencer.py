from hypothesis import given
from hypothesis import strategies as st

from auricle.speech.audio.sequencer import REORDER_WAIT_MS, Gap, Sequencer
from auricle.speech.contract import Frame
from tests.driver import PCM, SESSION_ID


def frame(number, at=None, epoch=0):
    return Frame(SESSION_ID, epoch, number, 20 * number if at is None else at, 20, b"")


def push(sequencer, *frames):
    released = [item for each in frames for item in sequencer.push(each, now=0)]
    return [item if isinstance(item, Gap) else item.sequence_no for item in released]


def test_late_frames_are_put_back_and_repeats_dropped():
    sequencer = Sequencer(PCM)
    assert push(sequencer, *map(frame, [0, 2, 2, 3, 1, 0])) == [0, 1, 2, 3]
    assert (sequencer.reordered, sequencer.dropped, sequencer.deadline) == (1, 2, None)


def test_a_missing_frame_is_waited_for_until_the_deadline():
    sequencer = Sequencer(PCM)
    assert push(sequencer, frame(0), frame(3, at=90)) == [0]
    assert sequencer.deadline == REORDER_WAIT_MS
    assert sequencer.flush() == [Gap(70, missing_frames=2), frame(3, at=90)]
    assert push(sequencer, frame(1)) == []


def test_a_fast_sender_cannot_make_it_hold_more_than_three_seconds():
    assert push(Sequencer(PCM), *map(frame, range(1, 153))) == [Gap(20, 1), *range(1, 153)]


def test_a_jump_in_capture_time_is_a_pause_but_jitter_is_not():
    assert push(Sequencer(PCM), frame(0), frame(1, at=90), frame(2, at=5_110)) == [0, 1, Gap(5_000, 0), 2]


def test_a_new_epoch_may_resend_old_frames_or_count_from_the_origin_again():
    sequencer = Sequencer(PCM)
    push(sequencer, *map(frame, range(5)))
    assert push(sequencer, frame(4, epoch=1), frame(5, epoch=1)) == [5]
    assert push(sequencer, frame(0, at=120, epoch=2), frame(1, at=140, epoch=2)) == [0, 1]


@given(st.lists(st.integers(0, 400), max_size=300))
def test_in_any_order_frames_come_out_once_and_the_timeline_is_true(numbers):
    sequencer = Sequencer(PCM)
    released = [item for number in numbers for item in sequencer.push(frame(number), 0)] + sequencer.flush()
    position_ms = 0
    for item in released:
        assert isinstance(item, Gap) or item.capture_ts_ms == position_ms
        position_ms += item.duration_ms
    assert sum(isinstance(item, Frame) for item in released) + sequencer.dropped == len(numbers)
