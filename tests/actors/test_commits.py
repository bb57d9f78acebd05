import asyncio
import base64
from contextlib import asynccontextmanager
from functools import partial

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from auricle.actors import recorder, webhook
from auricle.actors.commits import CommitLog
from auricle.cluster.environment import free_port
from auricle.speech.errors import AuricleError
from auricle.speech.events import Held
from auricle.speech.gate.downstream import NotStored, Stored
from auricle.speech.settings import Settings
from tests.stores import TICKET, decision, storing

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@asynccontextmanager
async def running(**settings):
    log = CommitLog(Settings(**settings))
    try:
        yield log
    finally:
        for task in log._tasks:
            task.cancel()


async def test_a_webhook_gets_each_commit_signed_and_in_order_across_failures_and_a_restart(
    store_url, monkeypatch
):
    monkeypatch.setattr(webhook, "FIRST_RETRY_S", 0.01)
    port, calls, statuses = free_port(), asyncio.Queue(), iter([500, 302])

    async def receive(request):
        body, status = (
            Webhook(SECRET).verify(await request.read(), dict(request.headers)),
            next(statuses, 200),
        )
        calls.put_nowait((request.headers["Webhook-Id"], body["idempotency_key"], status))
        return web.Response(status=status)

    async with running(store_url=store_url) as log:
        await log.save(TICKET, storing(decision("before there was a webhook")))
    settings = {"store_url": store_url, "webhook_url": f"http://127.0.0.1:{port}/", "webhook_secret": SECRET}
    async with running(**settings) as log:  # The consumer is down.
        for each in (decision("a"), decision("held", Held), decision("b")):
            await log.save(TICKET, storing(each))
    await (consumer := web.ServerRunner(web.Server(receive))).setup()
    await web.TCPSite(consumer, "127.0.0.1", port).start()
    async with running(**settings):
        received = [await calls.get() for _ in range(4)]
    await consumer.cleanup()
    assert received == [("a", "a", 500), ("a", "a", 302), ("a", "a", 200), ("b", "b", 200)]


async def test_a_webhook_needs_a_proper_secret(tmp_path):
    with pytest.raises(AuricleError, match="WEBHOOK_SECRET"):
        CommitLog(Settings(state_dir=tmp_path, webhook_url="http://127.0.0.1:1/", webhook_secret="short"))


async def test_a_hold_expires_by_itself_and_its_session_is_told(tmp_path):
    told, hold = [], decision("a", Held)
    async with running(state_dir=tmp_path) as log:
        hold = hold.model_copy(update={"expires_at_ms": hold.decided_at_ms + 200})
        await recorder.Recorder(partial(log.save, TICKET), log.outcome).record(storing(hold), told.append)
    assert [(each.decision.verdict, each.decision.position) for each in told] == [
        ("confirm", 1),
        ("reject", 2),
    ]


async def test_a_failing_log_is_retried_in_order_and_at_last_given_up(monkeypatch):
    monkeypatch.setattr(recorder, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(recorder, "GIVE_UP_S", 0.3)
    told, failures = [], {"flaky": 2, "broken": 10**6, "fine": 0}

    async def append(store):
        each = store.decision
        failures[each.item_id] -= 1
        if failures[each.item_id] >= 0:
            raise OSError
        return each

    session = recorder.Recorder(append, None)
    await asyncio.gather(
        *(session.record(storing(decision(key)), told.append) for key in ("flaky", "broken"))
    )
    await session.record(storing(decision("fine")), told.append)
    assert [(type(each), each.decision.item_id) for each in told] == [
        (Stored, "flaky"),
        (NotStored, "broken"),
        (Stored, "fine"),
    ]
