"""Who may talk to the server."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ..speech.errors import AuricleError
from ..speech.settings import Settings
from .credentials import offered_keys, secret_session
from .errors import CHAT_PATHS, error_response
from .phone import signature as twilio

PUBLIC_PATHS = {"/healthz", "/readyz", "/"}  # The console's files hold no data, and it asks for the key.


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_binding(settings: Settings) -> None:
    if not (settings.api_key or settings.custom_llm_shared_secret or is_loopback(settings.host)):
        raise AuricleError(
            "key_required", f"Set AURICLE_API_KEY to listen on {settings.host}, which other hosts can reach."
        )
    if settings.audiosocket_port and not settings.audiosocket_peers:
        raise AuricleError(
            "bad_settings", "AudioSocket has no authentication: set AURICLE_AUDIOSOCKET_PEERS."
        )


class AccessControl:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not _is_public(scope["path"]):
            try:
                self._check(HTTPConnection(scope))
            except AuricleError as error:
                await error_response(error, scope["path"])(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check(self, request: HTTPConnection) -> None:
        settings, path = self._settings, request.scope["path"]
        if path == twilio.PATH and settings.twilio_auth_token:
            twilio.check_signature(
                request, settings.twilio_auth_token.get_secret_value(), settings.public_url
            )
            return
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if (
            origin is not None
            and origin not in settings.allowed_origins
            and origin.partition("://")[2] != host
        ):
            raise AuricleError("forbidden_origin", "This page's origin is not in AURICLE_ALLOWED_ORIGINS.")
        if path in CHAT_PATHS:
            _check_key(request, settings.api_key, settings.custom_llm_shared_secret)
            return
        if path.startswith("/v1/commits") and settings.commit_key:
            _check_key(request, settings.commit_key)
            return
        if settings.api_key is None and not is_loopback(settings.host):  # Other hosts can send any Host.
            raise AuricleError("unauthorized", "Without AURICLE_API_KEY, this address serves only audio out.")
        # A foreign page can point its own name at 127.0.0.1, and then looks like one of ours.
        if settings.api_key is None and not is_loopback(_host_name(host)):
            raise AuricleError("forbidden_origin", "Without a key, the server answers only as localhost.")
        if path == "/v1/realtime" and secret_session(settings, request) is not None:
            return
        if settings.api_key:
            _check_key(request, settings.api_key)


def _check_key(request: HTTPConnection, *accepted: SecretStr | None) -> None:
    keys = [key.get_secret_value().encode() for key in accepted if key]
    if not keys:
        raise AuricleError(
            "unauthorized",
            "Audio out is closed until CUSTOM_LLM_SHARED_SECRET or AURICLE_API_KEY is set.",
        )
    if not any(secrets.compare_digest(offered, key) for offered in offered_keys(request) for key in keys):
        raise AuricleError("unauthorized", "The API key is missing or wrong.")


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith("/console/")


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
