"""The commit channel: the durable log, and actions that only a commit can set off."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, Literal
from urllib.parse import quote

import httpx

from ..speech.errors import AuricleError
from ..speech.events import DECISION, Committed, Decision, Reversibility

WAIT_S = 30
RETRY_S = 1


class CommitLog:
    def __init__(self, url: str, api_key: str | None = None) -> None:
        key = api_key or os.environ.get("AURICLE_COMMIT_KEY") or os.environ.get("AURICLE_API_KEY")
        self._url = f"{url.rstrip('/')}/v1/commits"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def follow(
        self,
        after: int | None = None,
        verdicts: Sequence[Literal["commit", "confirm", "reject"]] = ("commit",),
    ) -> AsyncIterator[Decision]:
        """Each decision after that position, for ever. It waits for a server that is down."""
        async with self._client() as http:
            while True:
                query = {"verdict": list(verdicts), "wait_s": WAIT_S} | (
                    {} if after is None else {"after": after}
                )
                try:
                    page = await _request(http, "GET", self._url, query)
                except AuricleError as error:
                    if error.code != "unreachable":
                        raise
                    await asyncio.sleep(RETRY_S)
                    continue
                for decision in page["decisions"]:
                    yield DECISION.validate_python(decision)
                after = page["position"]

    async def confirm(self, idempotency_key: str, *, alternative: bool = False) -> Decision:
        """With `alternative`, the commit has the hold's other reading."""
        return await self._end_hold(idempotency_key, "confirm", {"alternative": alternative})

    async def reject(self, idempotency_key: str) -> Decision:
        return await self._end_hold(idempotency_key, "reject")

    async def _end_hold(self, key: str, answer: str, query: dict[str, Any] | None = None) -> Decision:
        async with self._client() as http:
            return DECISION.validate_python(
                await _request(http, "POST", f"{self._url}/{quote(key)}/{answer}", query)
            )

    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(headers=self._headers, timeout=2 * WAIT_S)


async def _request(
    http: httpx.AsyncClient, method: str, url: str, query: dict[str, Any] | None = None
) -> Any:
    try:
        response = await http.request(method, url, params=query)
    except httpx.TransportError as error:
        raise AuricleError("unreachable", f"No Auricle server answers at {url}: {error}") from error
    if response.is_server_error:
        raise AuricleError(
            "unreachable", f"The server answered {response.status_code}: {response.text[:200]}"
        )
    if response.is_error:
        raise AuricleError(
            response.json().get("code", "bad_message"), response.json().get("message", response.text)
        )
    return response.json()


def irreversible[**P, R](
    action: Callable[Concatenate[Committed, P], R],
) -> Callable[Concatenate[Committed, P], R]:
    """Makes a function refuse anything but a commit, for a type checker and when it runs."""

    @wraps(action)
    def guarded(commit: Committed, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        if not isinstance(commit, Committed):
            raise TypeError(
                f"{action.__name__} cannot be undone, so it needs a commit, not {type(commit).__name__}."
            )
        return action(commit, *arguments, **keywords)

    return guarded


def may_start(action: str, evidence: object, actions: Mapping[str, Reversibility]) -> bool:
    """`actions` is the policy's, from `session.opened`. One that it does not list counts as irreversible."""
    return isinstance(evidence, Committed) or actions.get(action) == "reversible"
