"""Who may talk to the server."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ..speech.errors import AuricleError
from ..speech.settings import Settings
from .errors import error_response

PUBLIC_PATHS = {"/healthz", "/readyz", "/"}  # The console's files hold no data, and it asks for the key.
KEY_SUBPROTOCOL = "auricle-key."  # A browser cannot set headers on a WebSocket.


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_binding(settings: Settings) -> None:
    if settings.api_key is None and not is_loopback(settings.host):
        raise AuricleError(
            "key_required", f"Set AURICLE_API_KEY to listen on {settings.host}, which other hosts can reach."
        )


class AccessControl:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = settings.api_key and settings.api_key.get_secret_value().encode()
        self._origins = settings.allowed_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not _is_public(scope["path"]):
            try:
                self._check(HTTPConnection(scope))
            except AuricleError as error:
                await error_response(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if origin is not None and origin not in self._origins and origin.partition("://")[2] != host:
            raise AuricleError("forbidden_origin", "This page's origin is not in AURICLE_ALLOWED_ORIGINS.")
        if self._key is None:
            # A foreign page can point its own name at 127.0.0.1, and then looks like one of ours.
            if not is_loopback(_host_name(host)):
                raise AuricleError("forbidden_origin", "Without a key, the server answers only as localhost.")
        elif not any(secrets.compare_digest(key, self._key) for key in _offered_keys(request)):
            raise AuricleError("unauthorized", "The API key is missing or wrong.")


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith("/console/")


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _offered_keys(request: HTTPConnection) -> list[bytes]:
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    keys = [credential.strip().encode("latin-1")] if scheme.lower() == "bearer" else []
    for offer in request.scope.get("subprotocols", ()):
        if offer.startswith(KEY_SUBPROTOCOL):
            with suppress(ValueError):
                keys.append(base64.urlsafe_b64decode(offer.removeprefix(KEY_SUBPROTOCOL) + "=="))
    return keys
