"""Recording, the rollout and the metrics, as an operator uses them."""

import asyncio
import json
import subprocess
from contextlib import AsyncExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from auricle.client import connect
from auricle.client import events as e
from auricle.speech.bundles.archive import Archive, Bundle
from auricle.speech.contract import Framer
from benchmarks.server import AURICLE
from tests.calls import ADMIN_KEY, AUTHORIZED, KEY, bearer, call, pcm, socket, until
from tests.driver import PCM, heard, said
from tests.recordings import MODEL

CANDIDATE = {"kind": "vad", "name": "patient-v1", "silence_ms": 1_500}


@pytest.fixture
def admin(server):
    with httpx.Client(base_url=f"{server.url}/v1/admin", headers=bearer(ADMIN_KEY), timeout=30) as http:
        yield http
        http.post("/rollout", json={"action": "normal"})
        while http.post("/rollout", json={"action": "rollback"}).is_success:
            pass


def change(admin, action, **fields):
    response = admin.post("/rollout", json={"action": action} | fields)
    assert response.is_success, response.text
    return response.json()


async def eventually(look):
    async with asyncio.timeout(30):
        while not (found := look()):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    return found


def metrics(server):
    families = text_string_to_metric_families(httpx.get(f"{server.url}/metrics", headers=AUTHORIZED).text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def next_of(session, kind):
    async for event in session:
        if isinstance(event, kind):
            return event


async def test_a_bundle_is_written_as_the_call_goes_and_can_be_deleted_in_mid_call(server, admin):
    def bundles():
        return [Bundle(uri) for uri in Archive(server.settings["record"]).bundles() if uri.name == session_id]

    async with connect(server.url, PCM, api_key=KEY, audio_consent=False) as session:
        session_id, token = session.opened.session_id, session.opened.token
        await session.send(pcm("weather", 1))
        (bundle,) = await eventually(bundles)
        await eventually(lambda: any(part.final_events for part in bundle.parts()))
        content = "".join(part.model_dump_json() for part in bundle.parts())
        assert not bundle.first.has_audio and token not in content and KEY not in content
        assert admin.delete(f"/bundles/{session_id}").status_code == 204
        await session.send(pcm("yes", 1))
        await session.close()
        assert heard([event async for event in session]) == said("weather", "yes")
    assert admin.delete(f"/bundles/{session_id}").status_code == 404


async def test_a_shadow_is_measured_and_never_commits(server, admin):
    change(admin, "shadow", vad_profile=CANDIDATE)
    events = await call(server.url, "weather", 0.9, "delivery", 2, speed=2, transcription={"partials": False})
    commits = [event for event in events if isinstance(event, e.Decision)]
    log = httpx.get(
        f"{server.url}/v1/commits",
        params={"after": commits[0].position - 1, "verdict": ["commit", "confirm"]},
        headers=AUTHORIZED,
    )

    def arms():
        by_role = {arm["role"]: arm for arm in admin.get("/rollout").json()["arms"]}
        return by_role if by_role.get("shadow", {}).get("changed_word_rate") is not None else None

    shadow, live = ((found := await eventually(arms))["shadow"], found["shadowed"])
    assert (live["finals"], shadow["finals"], shadow["vad_profile"]) == (2, 1, "patient-v1")
    assert shadow["wait_p50_ms"] > 1_400 and shadow["changed_word_rate"] < 0.3
    assert len(log.json()["decisions"]) == len(commits) == 2


async def test_a_canary_is_sticky_and_the_operators_changes_reach_open_sessions(server, admin, tmp_path):
    async def profile_of(call_id):
        async with connect(server.url, PCM, api_key=KEY, call_id=call_id) as session:
            return session.opened.contract.vad_profile

    def command(*arguments):
        run = subprocess.run(
            [AURICLE, "rollout", *arguments], env=server.environment, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr
        return run.stdout

    usual = await profile_of(None)
    (file := tmp_path / "patient.toml").write_text("".join(f"{k} = {v!r}\n" for k, v in CANDIDATE.items()))
    assert "as canary on 50 %" in command(
        "canary", "--vad-profile", file, "--share", "0.5", "--reason", "Try."
    )
    first, again = [[await profile_of(f"caller {n}") for n in range(8)] for _ in range(2)]
    assert first == again and set(first) == {usual, "patient-v1"}
    async with connect(server.url, PCM, api_key=KEY, call_id=f"caller {first.index(usual)}") as session:
        for action, expected in [
            ("promote", "patient"),
            ("safe", "safe"),
            ("normal", "patient"),
            ("rollback", usual),
        ]:
            change(admin, action)
            assert (await next_of(session, e.Configured)).vad_profile.startswith(expected)
    assert [line.split()[1:3] for line in command("log").splitlines()[-5:]] == [
        ["admin", action] for action in ("canary", "promote", "safe", "normal", "rollback")
    ]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"vad_profile": CANDIDATE | {"name": "near-field-v1"}}, "profile_changed"),
        ({"transcription_profile": {"name": "mine-v1", "model": "/tmp/any"}}, "unknown_model"),
        ({"vad_profile": "no-such"}, "unknown_profile"),
    ],
)
def test_a_candidate_that_cannot_run_is_refused(admin, fields, code):
    assert admin.post("/rollout", json={"action": "promote"} | fields).json()["code"] == code


async def test_a_storm_trips_the_safe_profile_but_one_bad_caller_does_not(server, admin):
    async def storm(callers):
        for call_id in callers:
            line = await lines.enter_async_context(socket(server, max_queue=None))
            await line.send(
                json.dumps({"type": "session.open", "contract": PCM.model_dump(), "call_id": call_id})
            )
            await until(line, "session.opened")
            for frame in Framer(PCM, "0" * 32).frames(bytes(640 * 25), epoch=9):
                await line.send(frame.encode())
                await line.send('{"type": "session.keepalive"}')
            lines.push_async_callback(line.send, '{"type": "session.close"}')

    change(admin, "normal")
    async with AsyncExitStack() as lines:
        await storm(["one caller"] * 3)
        await eventually(
            lambda: metrics(server).get(("auricle_session_errors_total", "stale_epoch"), 0) >= 75
        )
        await asyncio.sleep(2.5)
        assert admin.get("/rollout").json()["state"]["safe_by"] is None
        await storm(["second", "third", "fourth"])
        await eventually(lambda: metrics(server)["auricle_safe_profile", "breaker"])
    assert "storm of disorder" in admin.get("/audit?limit=1").json()[0]["change"]["reason"]


async def test_metrics_and_logs_follow_a_call_by_its_trace_id(server):
    before, trace_id = metrics(server), "4bf92f3577b34da6a3ce929d0e0e4736"
    httpx.get(f"{server.url}/v1/profiles")
    headers = AUTHORIZED | {"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01"}
    async with socket(server, additional_headers=headers) as line:
        await line.send(json.dumps({"type": "session.open", "contract": PCM.model_dump()}))
        await line.send(b"".join(frame.encode() for frame in Framer(PCM, "0" * 32).frames(pcm("weather", 1))))
        await line.send('{"type": "session.close"}')
        events = await until(line, "session.closed")
    assert events[0]["trace_id"] == trace_id
    assert [event["model"] for event in events if event["type"] == "transcript.final"] == [MODEL]
    assert {("auricle_transcriber_load", MODEL), ("auricle_partial_slowdown", MODEL)} <= before.keys()
    risen = [
        ("auricle_latency_seconds_count", MODEL, "final"),
        ("auricle_latency_seconds_count", MODEL, "decode"),
        ("auricle_finals_total", MODEL),
        ("auricle_decisions_total", "commit"),
        ("auricle_audio_seconds_total",),
        ("auricle_audio_silent_seconds_total",),
        ("auricle_refusals_total", "unauthorized"),
    ]
    await eventually(lambda: all(metrics(server).get(name, 0) > before.get(name, 0) for name in risen))
    await eventually(lambda: server.log.count(trace_id) == 2)
    lines = [json.loads(line) for line in server.log.splitlines() if trace_id in line]
    assert [line["event"] for line in lines] == ["session.opened", "session.closed"]
