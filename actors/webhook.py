"""Posts each commit to the user's URL, in order, until it is taken. Signed as Standard Webhooks are."""

import asyncio
import base64
import hmac
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import quote

import httpx

from ..speech.errors import AuricleError
from ..speech.events import Decision
from ..speech.gate.store import CommitStore, Page
from ..speech.logs import log
from ..speech.settings import Settings

CURSOR = "webhook"
TIMEOUT_S = 15
FIRST_RETRY_S, LAST_RETRY_S = 0.5, 30


class Webhook:
    def __init__(self, settings: Settings, store: CommitStore, read: Callable[..., Awaitable[Page]]) -> None:
        self._url, self._key = str(settings.webhook_url), signing_key(settings)
        self._store, self._read = store, read
        # A new webhook starts at the log's end, or it would set off old actions again.
        self._position = store.database.counter(CURSOR, store.database.counter("last", 0))

    async def deliver(self) -> None:
        retry_s = FIRST_RETRY_S
        async with httpx.AsyncClient(timeout=TIMEOUT_S) as http:
            while True:
                try:
                    await self._deliver_page(http)
                    retry_s = FIRST_RETRY_S
                except (httpx.HTTPError, AuricleError) as error:
                    # httpx's own message has the URL, which may hold a secret.
                    cause = error if isinstance(error, AuricleError) else type(error).__name__
                    log("warning", "webhook.stuck", after=self._position, cause=str(cause))
                    await asyncio.sleep(retry_s)
                    retry_s = min(2 * retry_s, LAST_RETRY_S)

    async def _deliver_page(self, http: httpx.AsyncClient) -> None:
        if self._position < (pruned := await asyncio.to_thread(self._store.database.counter, "pruned", 0)):
            log("error", "webhook.outrun_by_retention", after=self._position, through=pruned)
            self._position = pruned
        page = await self._read(self._position, ["commit"], limit=100, wait_s=30)
        for decision in page.decisions:
            body = decision.model_dump_json().encode()
            response = await http.post(self._url, content=body, headers=self._headers(decision, body))
            if not response.is_success:
                raise AuricleError("webhook_failed", f"It answered {response.status_code}.")
            await self._advance(decision.position)
        await self._advance(page.position)

    async def _advance(self, position: int) -> None:
        if position != self._position:
            self._position = position
            await asyncio.to_thread(self._store.database.set_counter, CURSOR, position)

    def _headers(self, decision: Decision, body: bytes) -> dict[str, str]:
        key, timestamp = quote(decision.idempotency_key, ":"), str(int(time.time()))
        signature = hmac.digest(self._key, f"{key}.{timestamp}.".encode() + body, "sha256")
        return {
            "Content-Type": "application/json",
            "Webhook-Id": key,
            "Webhook-Timestamp": timestamp,
            "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
        }


def signing_key(settings: Settings) -> bytes:
    secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
    with suppress(ValueError):
        if len(key := base64.b64decode(secret.removeprefix("whsec_"), validate=True)) >= 24:
            return key
    raise AuricleError(
        "bad_settings",
        "AURICLE_WEBHOOK_SECRET must be 24 or more bytes in base64: try `openssl rand -base64 32`.",
    )
