"""One WebSocket to the server."""

import asyncio
import re
from contextlib import suppress

from pydantic import ValidationError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException

from ..speech.errors import AuricleError
from ..speech.events import EVENT, AnyEvent, Error, Opened, ReplyAudio
from ..speech.messages import Open, Resume

NETWORK_ERRORS = (OSError, WebSocketException)
HANDSHAKE_S = 60  # A server with no actor to spare starts one first.
PING_S = 5


async def handshake(url: str, api_key: str | None, request: Open | Resume) -> tuple[ClientConnection, Opened]:
    """A refusal raises AuricleError. Trouble that may pass raises one of NETWORK_ERRORS."""
    endpoint = re.sub("^http", "ws", url.rstrip("/").removesuffix("/v1/sessions")) + "/v1/sessions"
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        socket = await connect(
            endpoint, additional_headers=headers, compression=None, ping_interval=PING_S, close_timeout=1
        )
    except InvalidURI:
        raise AuricleError("bad_url", f"{url} is not a URL such as http://127.0.0.1:8000.") from None
    except InvalidStatus as refusal:
        with suppress(ValidationError):
            error = Error.model_validate_json(bytes(refusal.response.body))
            raise AuricleError(error.code, error.message) from None
        raise
    try:
        await socket.send(request.model_dump_json())
        answer = EVENT.validate_json(await asyncio.wait_for(socket.recv(), HANDSHAKE_S))
        if isinstance(answer, Error):
            raise AuricleError(answer.code, answer.message, answer.retry_after_s)
        assert isinstance(answer, Opened)
    except BaseException:
        await socket.close()
        raise
    return socket, answer


def parse_event(message: str | bytes) -> AnyEvent | None:
    """None for a type of event that is newer than this client."""
    if isinstance(message, bytes):
        return ReplyAudio(pcm=message)
    try:
        return EVENT.validate_json(message)
    except ValidationError as error:
        if error.errors()[0]["type"] == "union_tag_invalid":
            return None
        raise
