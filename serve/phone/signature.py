"""Twilio's proof that a request is its own."""

import base64
import hmac

from starlette.requests import HTTPConnection

from ...speech.errors import AuricleError

PATH = "/v1/twilio"


def check_signature(request: HTTPConnection, auth_token: str, public_url: str | None) -> None:
    host = public_url.rstrip("/").rpartition("://")[2] if public_url else request.headers.get("host", "")
    host = host.removesuffix(":443")
    options = request.headers.get("x-twilio-webhooks-signature-settings", "")
    algorithm = "sha256" if "HMAC_SHA256" in options.upper() else "sha1"
    given = request.headers.get("x-twilio-signature", "").encode("latin-1")
    # Twilio signs the URL with or without the port and a closing slash.
    name, slash, prefix = host.partition("/")
    for authority in (name, f"{name}:443", name.partition(":")[0]):
        for ending in ("", "/"):
            url = f"wss://{authority}{slash}{prefix}{PATH}{ending}"
            if hmac.compare_digest(
                given, base64.b64encode(hmac.digest(auth_token.encode(), url.encode(), algorithm))
            ):
                return
    raise AuricleError(
        "bad_signature", f"X-Twilio-Signature does not match wss://{host}{PATH}. Is AURICLE_PUBLIC_URL right?"
    )
