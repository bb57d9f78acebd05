import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from auricle.speech.errors import AuricleError
from auricle.speech.events import Committed, Held, Reading, Rejected
from auricle.speech.gate.store import CommitStore
from tests.stores import decision

ALL = ("commit", "confirm", "reject")


@pytest.fixture
def store(store_url):
    return CommitStore(store_url)


def keys(page):
    return [each.idempotency_key for each in page.decisions]


def test_a_key_is_stored_once_and_survives_a_restart(store, store_url):
    first = store.append(decision("a"))
    assert store.append(decision("a", Held, text="other")) == first
    assert CommitStore(store_url).read(0, ALL, 10).decisions == [first]


def test_pages_follow_each_other_and_pass_over_other_verdicts(store):
    for key, kind in zip("abcde", (Committed, Rejected, Committed, Committed, Held), strict=True):
        store.append(decision(key, kind))
    first = store.read(0, ["commit"], 2)
    second = store.read(first.position, ["commit"], 2)
    assert (keys(first), keys(second), second.position) == (["a", "c"], ["d"], 5)
    with pytest.raises(AuricleError, match="ends at position 5"):
        store.read(6, ALL, 1)


def test_a_reader_misses_nothing_while_several_servers_write(store, store_url):
    def write(server):
        own = CommitStore(store_url)
        for number in range(25):
            own.append(decision(f"{server}-{number}"))
            own.append(decision(f"shared-{number}"))

    seen, position = [], 0
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, server) for server in range(3)]
        while not all(writer.done() for writer in writers) or store.read(position, ALL, 1).decisions:
            page = store.read(position, ALL, 7)
            seen, position = seen + keys(page), page.position
    assert [writer.result() for writer in writers] == [None] * 3
    assert len(seen) == len(set(seen)) == 100


def test_a_hold_ends_once_and_not_in_a_commit_after_it_expires(store):
    for key in "ab":
        store.append(decision(key, Held, expires_at_ms=100))
    assert (len(store.holds()), store.holds(due_by_ms=99)) == (2, [])
    confirmed = store.resolve("a", confirmed=True, now_ms=99)
    assert store.resolve("a", confirmed=False, now_ms=99) == confirmed
    late = store.resolve("b", confirmed=True, now_ms=100)
    assert (confirmed.verdict, late.verdict, late.reasons[0].check, store.holds()) == (
        "commit",
        "reject",
        "expiry",
        [],
    )


def test_retention_is_bounded_spares_waiting_holds_and_tells_a_reader_who_fell_behind(store):
    for at_ms, (key, kind) in enumerate(zip("abcd", (Committed, Committed, Held, Committed), strict=True)):
        store.append(decision(key, kind, decided_at_ms=at_ms))
    store.prune(before_ms=1, keep=10)
    assert keys(store.read(None, ALL, 10)) == ["b", "c", "d"]
    store.prune(before_ms=0, keep=1)
    assert keys(store.read(2, ALL, 10)) == ["c", "d"]
    with pytest.raises(AuricleError, match="past retention"):
        store.read(1, ALL, 10)


def test_a_log_of_a_later_format_is_refused(store, store_url):
    store.database.set_counter("format", 3)
    with pytest.raises(AuricleError, match="format 3"):
        CommitStore(store_url)


def test_a_log_written_in_format_1_opens_whole(tmp_path):
    with sqlite3.connect(tmp_path / "old.sqlite") as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    store = CommitStore(f"sqlite:///{tmp_path / 'old.sqlite'}")
    decisions = store.read(0, ALL, 10).decisions
    assert [each.verdict for each in decisions] == ["confirm", "commit", "reject"]
    assert decisions[1].entities[0].value == "200 CNY"
    assert store.append(decision("new")).position == 4


def test_a_database_that_cannot_be_reached_is_named_without_its_password():
    with pytest.raises(AuricleError, match="commit log cannot be used") as refusal:
        CommitStore("postgresql://user:hunter2@127.0.0.1:1/none")
    assert "hunter2" not in str(refusal.value)


def test_a_hold_can_be_committed_with_its_other_reading(store):
    store.append(decision("a", Held, alternative=Reading(text="三百块", entities=())))
    plain = store.append(decision("b", Held))
    commit = store.resolve("a", confirmed=True, now_ms=plain.decided_at_ms, alternative=True)
    assert (commit.verdict, commit.text, commit.confidence) == ("commit", "三百块", None)
    with pytest.raises(AuricleError, match="only one reading"):
        store.resolve("b", confirmed=True, now_ms=plain.decided_at_ms, alternative=True)
    assert store.holds() == [plain]
