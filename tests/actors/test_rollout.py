from collections import Counter
from types import SimpleNamespace

from auricle.actors.monitor import GONE_MS, SETTLED_MS, Monitor
from auricle.actors.rollout import RolloutControl
from auricle.actors.session import Report
from auricle.actors.setup import Setup
from auricle.speech.gate.policy import Policy
from auricle.speech.profiles.choice import Pair
from auricle.speech.rollout.state import BREAKER, Arm, Change
from auricle.speech.rollout.tally import Tally
from auricle.speech.settings import Settings
from tests.actors.test_commits import running
from tests.driver import EVERYTHING, LIBRARY
from tests.stores import TICKET

EMPTY, FINE = Counter(turns=9, empty=9), Counter(turns=9)


async def control_of(log, monitor, **settings):
    handle = SimpleNamespace(
        **{name: SimpleNamespace(remote=getattr(log, name)) for name in ("audit", "change_rollout")}
    )
    setup = Setup(Settings(**settings), LIBRARY, Policy(name="p-v1"), handle, {}, {None: EVERYTHING})
    await (control := RolloutControl(setup, monitor, lambda: None)).refresh()
    return control


def add_callers(monitor, how_many, vad="near-field-v1", counts=FINE):
    for _ in range(how_many):
        monitor.add(ticket := TICKET.model_copy(update={"session_id": f"{len(monitor._sessions)}"}))
        monitor.take_tallies(Report([(ticket.session_id, Arm("live", vad, "balanced-v1"), Tally(counts))]))


async def test_a_storm_in_the_canary_ends_only_the_canary(tmp_path):
    async with running(state_dir=tmp_path) as log:
        control = await control_of(log, monitor := Monitor())
        await control.apply(Change(action="canary", candidate=Pair.given(LIBRARY, "vehicle-v1", None)), "op")
        add_callers(monitor, 2)
        add_callers(monitor, 3, "vehicle-v1", EMPTY)
        await control.watch()
        await control.watch()
    assert (control.state.trial, control.state.safe_by, control.status.last_change.who) == (
        None,
        None,
        BREAKER,
    )


async def test_the_breakers_safe_profile_survives_a_restart_and_lapses_but_an_operators_does_not(tmp_path):
    async with running(state_dir=tmp_path) as log:
        control = await control_of(log, monitor := Monitor())
        add_callers(monitor, 3, counts=EMPTY)
        await control.watch()
    async with running(state_dir=tmp_path) as log:
        control = await control_of(log, Monitor(), breaker_calm_s=1e-9)
        assert control.placement(TICKET).steering.safe
        assert not control.placement(TICKET.model_copy(update={"is_upload": True})).steering.safe
        await control.watch()
        assert control.state.safe_by is None
        await control.apply(Change(action="safe"), "op")
        await control.watch()
        assert control.state.safe_by == "op"


def test_callers_who_have_only_just_come_count_against_admission():
    add_callers(monitor := Monitor(), 10)
    for each in monitor._sessions.values():
        each.since -= SETTLED_MS + 1
    monitor.take_report("actor", Report(loads=[(None, 0.5, 1)]))
    assert [monitor.is_overloaded(opening) for opening in (0, 3, 5)] == [False, False, True]
    for each in monitor._sessions.values():  # They hang up, and their sessions wait to be resumed.
        each.heard_at -= GONE_MS
    assert not monitor.is_overloaded(opening=10)
