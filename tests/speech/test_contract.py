import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.speech.contract import Contract, Frame, Framer, decode_frames
from auricle.speech.errors import AuricleError
from auricle.speech.messages import parse_message
from tests.driver import PCM, SESSION_ID

FRAME = Frame(SESSION_ID, 3, 7, 140.5, 20, b"\x01\x02" * 320, track=1)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"codec": "mp3"}, "codec: Input should be 'pcm_s16le'.*got 'mp3'"),
        ({"sample_rate_hz": 192_000}, "sample_rate_hz.*96000"),
        ({"channels": 6}, "channels"),
        ({"audio_contract_version": "audio-v9"}, "audio-v1.*audio-v9"),
        ({"sample_rate": 8000}, "sample_rate: Extra"),
    ],
)
def test_a_bad_contract_is_refused_by_field(fields, named):
    with pytest.raises(AuricleError, match=named):
        parse_message(json.dumps({"type": "session.open", "contract": PCM.model_dump() | fields}))


@pytest.mark.parametrize("text", ["", "{", "[]", '{"type": "dance"}', "[" * 100_000, b"\xff"])
def test_a_message_that_is_none_is_refused(text):
    with pytest.raises(AuricleError) as refusal:
        parse_message(text)
    assert refusal.value.code == "bad_message"


def test_frames_survive_the_wire():
    frames = [FRAME, replace(FRAME, sequence_no=8)]
    assert list(decode_frames(b"".join(frame.encode() for frame in frames))) == frames


@pytest.mark.parametrize(
    ("damaged", "named"),
    [
        (FRAME.encode()[:-1], "promises 640 bytes of audio, but 639"),
        (FRAME.encode()[:10], "too few"),
        (replace(FRAME, duration_ms=float("nan")).encode(), "duration"),
        (replace(FRAME, capture_ts_ms=float("inf")).encode(), "capture time"),
        (bytes(640), "frame header"),
    ],
)
def test_the_frames_before_a_torn_one_are_kept(damaged, named):
    frames = decode_frames(FRAME.encode() + damaged)
    assert next(frames) == FRAME
    with pytest.raises(AuricleError, match=named):
        next(frames)


@given(st.binary(max_size=200))
def test_any_bytes_are_frames_or_a_named_error(message):
    with suppress(AuricleError):
        assert sum(len(frame.encode()) for frame in decode_frames(message)) == len(message)


@given(st.lists(st.binary(max_size=2_000), max_size=10))
def test_the_framer_keeps_every_byte_however_samples_are_split(chunks):
    contract = Contract(codec="pcm_s16le", sample_rate_hz=11_025, channels=2, sequence_origin=5)
    framer, audio = Framer(contract, SESSION_ID), b"".join(chunks)
    frames = [frame for chunk in chunks for frame in framer.frames(chunk)]
    assert b"".join(frame.payload for frame in frames) == audio[: len(audio) // 4 * 4]
    assert [frame.sequence_no for frame in frames] == list(range(5, 5 + len(frames)))
    assert [frame.capture_ts_ms for frame in frames[1:]] == [frame.end_ts_ms for frame in frames[:-1]]
