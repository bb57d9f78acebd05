"""Whatever a client sends or a file holds, the answer is a value or an AuricleError."""

import gzip
import json
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import get_args

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from auricle.actors.metrics import Metrics
from auricle.speech.bundles import timeline
from auricle.speech.bundles.archive import MAX_PART_BYTES, Archive, Bundle
from auricle.speech.bundles.audio import export_audio
from auricle.speech.bundles.format import Part
from auricle.speech.bundles.journal import Journal
from auricle.speech.bundles.replay import inputs_of, replay
from auricle.speech.contract import HEADER, THIS_SESSION, Codec, decode_frames
from auricle.speech.errors import AuricleError
from auricle.speech.events import EVENT, Closed
from auricle.speech.gate.downstream import Stored
from auricle.speech.gate.policy import Policy
from auricle.speech.keys import read_keys
from auricle.speech.messages import Close, Commit, Dtmf, Playing, parse_control, parse_message
from auricle.speech.profiles import TranscriptionProfile, VadProfile
from auricle.speech.rollout.tally import Tallier
from auricle.speech.session import Checkpoint, Connect, Frames
from auricle.speech.session.track import MAX_BAD_FRAMES_IN_A_ROW
from tests.calls import key_file, pcm
from tests.driver import PCM, SESSION_ID, Driver
from tests.fuzzing import as_json, damaged, spliced

CHANGES = {
    "vad": VadProfile(name="any-v1").model_dump(exclude={"format", "kind", "name", "description"}),
    "transcription": TranscriptionProfile(name="any-v1", hotwords=("Auricle",)).model_dump(
        mode="json", exclude={"format", "kind", "name", "description"}
    ),
}
OPEN = {"type": "session.open", "contract": PCM.model_dump(), "tracks": ["main"], "call_id": "c"} | CHANGES
CONTROLS = [
    {"type": "turn.commit", "message_no": 1},
    {"type": "turn.clear"},
    {"type": "turn.hint", "speaking": False, "track": 0},
    {"type": "dtmf", "digit": "1", "track": 0},
    {"type": "turn.expect", "kind": "words", "words": ["red"]},
    {"type": "playback", "state": "started", "heard_text": "Hi", "recent_text": "Hi", "latency_ms": 1},
    {"type": "session.configure", "audio": PCM.audio.model_dump(), "vad_profile": "manual-v1"},
    {"type": "session.configure"} | CHANGES,
]
WORD = pcm("yes")[:32_000]
controls = st.sampled_from(CONTROLS).flatmap(lambda each: st.just(each) | damaged(each)).map(as_json)


@st.composite
def frames(draw):
    """Mostly with a header that fits the payload, or it would seldom get past the first check."""
    payload = draw(st.sampled_from([WORD, WORD[:640], bytes(32_000)]) | st.binary(max_size=64))
    header = HEADER.pack(
        bytes.fromhex(THIS_SESSION),
        draw(st.sampled_from([0, 0, 0, 1, 2**32 - 1])),
        draw(st.integers(0, 6) | st.integers(0, 2**64 - 1)),
        draw(st.floats(0, 5_000) | st.floats(-(2**45), 2**45) | st.floats()),
        draw(st.just(len(payload) / 32) | st.just(len(payload) / 32) | st.floats(0, 1_000, width=32)),
        draw(st.sampled_from([0, 0, 0, 1, 2**16 - 1])),
        len(payload),
    )
    return header + payload


def recorded_driver(keep_audio=True, **fields):
    driver = Driver(policy=Policy(name="test-v1"), **fields)
    driver.journal = Journal(driver.start, driver.session, "trace", keep_audio=keep_audio)
    return driver


def settle(driver):
    while jobs := driver.take("partial", "early", "final", "batch"):
        for job in jobs:
            driver.answer(job)
    while driver.unstored:
        driver.give(Stored(driver.unstored.pop(0)))


@given(st.lists(frames(), max_size=3).map(b"".join).flatmap(spliced) | st.binary())
def test_frames_that_are_taken_are_the_bytes_that_were_sent(message):
    taken = b""
    try:
        for frame in decode_frames(message):
            taken += frame.encode()
    except AuricleError as error:
        assert error.code == "torn_frame" and message.startswith(taken) and taken != message
    else:
        assert taken == message


@given(damaged(OPEN).map(as_json) | controls | controls.flatmap(spliced))
def test_a_message_is_refused_in_words_that_can_be_sent_or_can_be_stored(text):
    try:
        message = parse_message(text)
    except AuricleError as error:
        assert 0 < len(error.message.encode()) < 10_000
    else:
        assert b"\0" not in message.model_dump_json().encode()


@given(
    opening=st.just(OPEN) | damaged(OPEN),
    codec=st.just("pcm_s16le") | st.sampled_from(get_args(Codec)),
    steps=st.lists(controls.map(lambda text: [text]) | frames() | st.integers(0, 40_000), max_size=12),
)
@example(OPEN, "pcm_s16le", [[as_json(CONTROLS[5] | {"latency_ms": 10**400})]])
def test_no_input_stops_a_session_its_checkpoints_its_bundle_or_the_metrics(opening, codec, steps):
    try:
        request = parse_message(as_json(opening))
        fields = request.model_dump(include={"vad", "transcription", "tracks"})
        driver = recorded_driver(**request.contract.model_dump() | fields | {"codec": codec})
    except AuricleError:
        driver = recorded_driver(codec=codec)
    for step in steps:
        if isinstance(step, int):
            driver.wait(step)
            settle(driver)
            continue
        try:
            input = parse_control(*step) if isinstance(step, list) else Frames(list(decode_frames(step)))
        except AuricleError:
            continue
        driver.give(input)
    settle(driver.close())
    assert isinstance(driver.events[-1], Closed)

    rules, tallier = timeline.Rules(), Tallier()
    for event in driver.events:
        assert EVENT.validate_json(event.model_dump_json()) == event
        assert list(rules.breaches(event)) == []
        tallier.observe(event)
    Metrics().add(tallier.take(driver.session.stats))
    for store in driver.stores:
        assert (
            Checkpoint.model_validate_json(store.checkpoint.model_dump_json()).marks == store.checkpoint.marks
        )
    part = Part.model_validate(json.loads(gzip.decompress(driver.journal.cut()())))
    assert [event for _, event in part.events] == driver.events
    assert len(list(inputs_of(part))) == len(part.journal)


def test_a_gap_of_years_costs_little_even_at_a_threshold_that_takes_silence_for_speech():
    driver = Driver(vad={"threshold": 1e-9})
    *frames, last = driver.frames("yes")
    driver.give(Frames([*frames, replace(last, capture_ts_ms=2**45)]))
    assert len(driver.jobs) < 10


def test_a_stream_that_proves_beyond_use_while_it_closes_still_closes():
    driver = Driver(vad={"mode": "manual"}).speak("yes")
    torn = [replace(frame, payload=b"x") for frame in driver.frames(1)[: MAX_BAD_FRAMES_IN_A_ROW + 1]]
    driver.give(Frames(torn[1:]))  # They wait for the first, until the close.
    settle(driver.close())
    assert driver.endings == ["transcript.final"] and driver.session.closed


@pytest.mark.parametrize("kind", ["text", "empty frames"])
def test_a_journal_knows_its_size_so_that_no_part_outgrows_what_can_be_read(kind):
    driver = recorded_driver()
    empty = replace(driver.frames(0.02)[0], payload=b"", session_id="cd" * 16)
    for _ in range(10):
        driver.give(
            Playing(state="cut", heard_text="\0" * 20_000) if kind == "text" else Frames([empty] * 500)
        )
    size = driver.journal.size
    assert len(gzip.decompress(driver.journal.cut()())) < 3 * size


@given(
    spliced(
        key_file(team=("a-secret-of-enough-length", ["ingest"])).encode() + b"expires = 9999-12-31T23:59:59Z"
    )
)
@example(b"key = " + b"[" * 5_000)
def test_a_damaged_key_file_is_read_or_refused_without_its_secret(tmp_path, content):
    (path := tmp_path / "keys.toml").write_bytes(content)
    try:
        assert all(len(key.secret) >= 16 for key in read_keys(path))
    except AuricleError as error:
        assert error.code == "bad_keys" and "a-secret-of-enough-length" not in error.message


@pytest.fixture(scope="module", params=[True, False], ids=["with audio", "without audio"])
def part(request):
    driver = recorded_driver(request.param, frame_duration_ms=250)
    driver.speak("yes")
    for input in (Dtmf(digit="1"), Connect(), Commit(), Close()):
        driver.give(input)
    settle(driver)
    return json.loads(gzip.decompress(driver.journal.cut()()))


def use_in_every_way(folder, content):
    """The differences, or None if the bundle is refused."""
    (bundle := Archive(folder).new_bundle(date(2027, 1, 2), SESSION_ID, 0)).write(0, content)
    (wav := folder / "audio.wav").unlink(missing_ok=True)
    for use in (
        timeline.summary,
        lambda b: "".join(timeline.lines(b)).encode(),
        lambda b: export_audio(b, wav, 0),
    ):
        with suppress(AuricleError):
            use(Bundle(bundle.uri))
    with suppress(AuricleError):
        return replay(bundle.uri).differences


@given(st.data())
def test_a_bundle_with_a_damaged_field_is_refused_or_replayed(tmp_path, part, data):
    differences = use_in_every_way(tmp_path, gzip.compress(as_json(data.draw(damaged(part))), 1))
    assert differences is None or all(differences)


@given(st.data())
def test_a_bundle_with_damaged_bytes_is_refused(tmp_path, part, data):
    whole = gzip.compress(as_json(part), 1, mtime=0)
    content = data.draw(spliced(whole))
    if use_in_every_way(tmp_path, content) is not None:
        assert gzip.decompress(content) == as_json(part)


@pytest.mark.parametrize("sizes", [[2**30], [2**24] * 64])
def test_a_small_bundle_cannot_ask_for_much_memory(tmp_path, part, sizes):
    rows = [[0, 0, number, 0, 20, size] for number, size in enumerate(sizes)]
    tracemalloc.start()
    try:
        content = gzip.compress(as_json(part | {"journal": [[0, "frames", rows]]}))
        assert use_in_every_way(tmp_path, content) is None
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_PART_BYTES
    finally:
        tracemalloc.stop()
