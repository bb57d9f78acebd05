"""Who may talk to the server."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ..speech.errors import AuricleError
from ..speech.keys import Scope as KeyScope
from ..speech.settings import Settings
from .credentials import SESSION_TERMS, offered_keys, read_secret
from .errors import CHAT_PATHS, error_response
from .keyring import Grant, Keyring
from .phone import signature as twilio

PUBLIC_PATHS = {"/healthz", "/readyz", "/"}  # The console's files hold no data, and it asks for the key.
SCOPES: tuple[tuple[tuple[str, ...], KeyScope | None], ...] = (  # Any other path needs `ingest`.
    (CHAT_PATHS, "audio-out"),
    (("/v1/commits",), "commits"),
    (("/v1/admin",), "admin"),
    (("/metrics",), "metrics"),
    (("/docs", "/openapi.json", "/v1/features", "/v1/models"), None),
)
TAKE_CLIENT_SECRETS = ("/v1/realtime", "/v1/sessions")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_binding(settings: Settings) -> None:
    if not (settings.has_keys or settings.custom_llm_shared_secret or is_loopback(settings.host)):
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
        self._keyring = Keyring(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not _is_public(scope["path"]):
            try:
                scope["auth"] = self._grant(HTTPConnection(scope))
            except AuricleError as error:
                await error_response(error, scope["path"])(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _grant(self, request: HTTPConnection) -> Grant:
        settings, path = self._settings, request.scope["path"]
        if path == twilio.PATH and settings.twilio_auth_token:
            twilio.check_signature(
                request, settings.twilio_auth_token.get_secret_value(), settings.public_url
            )
            return Grant()
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if (
            origin is not None
            and origin not in settings.allowed_origins
            and origin.partition("://")[2] != host
        ):
            raise AuricleError("forbidden_origin", "This page's origin is not in AURICLE_ALLOWED_ORIGINS.")
        scope = _scope_of(path)
        if scope == "audio-out" and not (settings.has_keys or settings.custom_llm_shared_secret):
            raise AuricleError(
                "unauthorized",
                "Audio out is closed until CUSTOM_LLM_SHARED_SECRET or AURICLE_API_KEY is set.",
            )
        if settings.has_keys or scope == "audio-out" or (scope == "commits" and settings.commit_key):
            return self._by_secret(request, self._keyring) or self._by_key(request, scope)
        if not is_loopback(settings.host):  # Other hosts can send any Host.
            raise AuricleError("unauthorized", "Without AURICLE_API_KEY, this address serves only audio out.")
        # A foreign page can point its own name at 127.0.0.1, and then looks like one of ours.
        if not is_loopback(_host_name(host)):
            raise AuricleError("forbidden_origin", "Without a key, the server answers only as localhost.")
        return self._by_secret(request, [Grant()]) or Grant()

    def _by_secret(self, request: HTTPConnection, signers: Iterable[Grant]) -> Grant | None:
        if request.scope["type"] == "websocket" and request.scope["path"] in TAKE_CLIENT_SECRETS:
            for offered in offered_keys(request):
                if found := read_secret(offered, (each for each in signers if "ingest" in each.scopes)):
                    grant, request.scope[SESSION_TERMS] = found
                    return grant
        return None

    def _by_key(self, request: HTTPConnection, scope: KeyScope | None) -> Grant:
        if (grant := next(filter(None, map(self._keyring.find, offered_keys(request))), None)) is None:
            raise AuricleError("unauthorized", "The API key is missing or wrong.")
        if scope and scope not in grant.scopes:
            hint = " Use AURICLE_ADMIN_KEY." * (scope == "admin")
            raise AuricleError("forbidden_scope", f"This key lacks the scope {scope}.{hint}")
        return grant


def _scope_of(path: str) -> KeyScope | None:
    for prefixes, scope in SCOPES:
        if path.startswith(prefixes):
            return scope
    return "ingest"


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith("/console/")


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
