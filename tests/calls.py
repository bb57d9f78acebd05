"""Calls to the test server."""

import json

from websockets.asyncio.client import connect as connect_socket

from auricle.client import connect
from auricle.client.playback import play
from tests.driver import PCM
from tests.encoding import encode_raw
from tests.recordings import scene

KEY = "test-key"
ADMIN_KEY = "test-admin-key"
OTHER_KEY = "the-key-of-another-team"
TWILIO_TOKEN = "test-twilio-token"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def key_file(**keys):
    entries = (
        f'[[key]]\nname = "{n.strip("_")}"\nsecret = "{s}"\nscopes = {scopes}\n'
        for n, (s, scopes) in keys.items()
    )
    return "".join(entries)


def pcm(*parts):
    return encode_raw(scene(*parts))


def pieces(audio, size=640):
    return [audio[start : start + size] for start in range(0, len(audio), size)]


def chunks(*parts):
    return [(20 * index, piece) for index, piece in enumerate(pieces(pcm(*parts)))]


async def call(url, *parts, speed=0, **options):
    """All the events of a session that is sent this scene."""
    async with connect(url, PCM, api_key=KEY, **options) as session:
        return [event async for event in play(session, chunks(*parts), speed)]


def socket(server, path="/v1/sessions", **options):
    options = {"additional_headers": AUTHORIZED, "compression": None, "open_timeout": 60} | options
    return connect_socket(server.url.replace("http", "ws") + path, **options)


async def until(socket, type):
    """The JSON messages up to the first of this type."""
    messages = [json.loads(await socket.recv())]
    while messages[-1]["type"] != type:
        messages.append(json.loads(await socket.recv()))
    return messages
