"""The ways in which clients present a key, and short-lived secrets that stand in for one."""

import base64
import hmac
import json
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from starlette.requests import HTTPConnection

from ..speech.errors import AuricleError
from .keyring import Grant

SECRET_PREFIX = "ek_"  # OpenAI's JavaScript SDK lets only such keys into a browser.
SESSION_TERMS = "auricle.session"  # In the scope of a request that came with a client secret.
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


def issue_secret(key: str, expires_at: int, session: dict[str, Any]) -> str:
    """The secret carries its own terms, signed with the key that asked for it, so any replica checks it."""
    terms = zlib.compress(json.dumps([expires_at, session], ensure_ascii=False).encode())
    secret = SECRET_PREFIX + base64.urlsafe_b64encode(_sign(key, terms) + terms).decode().rstrip("=")
    if len(secret) > MAX_SECRET_CHARS:
        raise AuricleError("too_large", "The prompt and keywords are too long for a client secret.")
    return secret


def read_secret(offered: bytes, signers: Iterable[Grant]) -> tuple[Grant, dict[str, Any]] | None:
    """The key that signed a client secret, and its session settings, if it is a valid one."""
    with suppress(ValueError):
        signed = base64.urlsafe_b64decode(offered.removeprefix(SECRET_PREFIX.encode()) + b"==")
        for signer in signers if offered.startswith(SECRET_PREFIX.encode()) else ():
            if hmac.compare_digest(signed[:32], _sign(signer.secret, signed[32:])):
                expires_at, session = json.loads(zlib.decompress(signed[32:]))
                if time.time() > expires_at:
                    raise AuricleError("unauthorized", "The client secret has expired.")
                return signer, session
    return None


def _sign(key: str, terms: bytes) -> bytes:
    return hmac.digest(key.encode(), b"client secret:" + terms, "sha256")
