"""The operator's requests."""

import os
from contextlib import suppress
from typing import Any

import httpx
from pydantic import ValidationError

from ..speech.errors import AuricleError
from ..speech.events import Error

TIMEOUT_S = 30


def request(url: str, path: str, body: dict[str, Any] | None = None, *, key: str | None = None) -> Any:
    """Posts `body`, or without one, reads."""
    key = key or os.environ.get("AURICLE_ADMIN_KEY")
    try:
        response = httpx.request(
            "GET" if body is None else "POST",
            f"{url.rstrip('/')}/v1/admin/{path}",
            json=body,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=TIMEOUT_S,
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise AuricleError("unreachable", f"No Auricle server answers at {url}: {error}") from None
    if response.is_success:
        return response.json()
    with suppress(ValidationError):
        refusal = Error.model_validate_json(response.content)
        raise AuricleError(refusal.code, refusal.message)
    raise AuricleError("unreachable", f"{url} answered {response.status_code}.")
