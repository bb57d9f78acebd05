"""The ways in which clients present a key, and short-lived secrets that stand in for one."""

import base64
import hmac
import json
import time
import zlib
from contextlib import suppress
from typing import Any

from starlette.requests import HTTPConnection

from ..speech.errors import AuricleError
from ..speech.settings import Settings

SECRET_PREFIX = "ek_"  # OpenAI's JavaScript SDK lets only such keys into a browser.
MAX_SECRET_CHARS = 6_000  # It travels in a header.


def offered_keys(request: HTTPConnection) -> list[bytes]:
    """From the Authorization header, or from a subprotocol, since a browser's WebSocket has no headers."""
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    keys = [credential.strip().encode("latin-1")] if scheme.lower() in ("bearer", "token") else []
    offers: list[str] = request.scope.get("subprotocols", [])
    for previous, offer in zip(["", *offers], offers, strict=False):
        name, _, value = offer.partition(".")
        if previous == "token":  # Deepgram's
            keys.append(offer.encode())
        elif name == "openai-insecure-api-key":
            keys.append(value.encode())
        elif name == "auricle-key":
            with suppress(ValueError):
                keys.append(base64.urlsafe_b64decode(value + "=="))
    return keys


def issue_secret(settings: Settings, expires_at: int, session: dict[str, Any]) -> str:
    """The secret carries its own terms, signed with the API key, so any replica can check it."""
    terms = zlib.compress(json.dumps([expires_at, session], ensure_ascii=False).encode())
    secret = SECRET_PREFIX + base64.urlsafe_b64encode(_sign(settings, terms) + terms).decode().rstrip("=")
    if len(secret) > MAX_SECRET_CHARS:
        raise AuricleError("too_large", "The prompt and keywords are too long for a client secret.")
    return secret


def secret_session(settings: Settings, request: HTTPConnection) -> dict[str, Any] | None:
    """The session settings in the request's client secret, if it has a valid one."""
    for key in offered_keys(request):
        with suppress(ValueError):
            signed = base64.urlsafe_b64decode(key.removeprefix(SECRET_PREFIX.encode()) + b"==")
            if hmac.compare_digest(signed[:32], _sign(settings, signed[32:])):
                expires_at, session = json.loads(zlib.decompress(signed[32:]))
                if time.time() > expires_at:
                    raise AuricleError("unauthorized", "The client secret has expired.")
                return session
    return None


def _sign(settings: Settings, terms: bytes) -> bytes:
    key = settings.api_key.get_secret_value() if settings.api_key else ""
    return hmac.digest(key.encode(), b"client secret:" + terms, "sha256")
