"""Asterisk's AudioSocket: plain TCP, with no authentication but the list of peers."""

import asyncio
import ipaddress
import struct
import uuid
from contextlib import suppress
from functools import partial

from ...actors.connection import Connection
from ...speech.contract import AudioFormat, Contract
from ...speech.errors import AuricleError
from ...speech.logs import log
from ...speech.messages import Configure, Dtmf, Open
from ...speech.models import explained
from ..errors import REFUSALS
from ..talk import Earpiece
from ..transport import HANDSHAKE_S, Backend
from .calls import hold_call

HEADER = struct.Struct(">BH")
HANG_UP, CALL_ID, DTMF, ERROR = 0x00, 0x01, 0x03, 0xFF
RATES_HZ = dict(enumerate((8_000, 12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000), 0x10))
CONTRACT = Contract(codec="pcm_s16le", sample_rate_hz=8_000)


async def start(app: Backend) -> asyncio.Server:
    """Ingress replicas on one node share the port."""
    host, port = app.settings.host, app.settings.audiosocket_port
    return await asyncio.start_server(partial(_answer, app), host, port, reuse_port=True)


async def _answer(app: Backend, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    peer = ipaddress.ip_address(writer.get_extra_info("peername")[0])
    try:
        if not any(peer in network for network in app.settings.audiosocket_peers):
            raise AuricleError("unauthorized", "It is not in AURICLE_AUDIOSOCKET_PEERS.")
        with suppress(asyncio.IncompleteReadError, OSError):
            type, payload = await asyncio.wait_for(_read(reader), HANDSHAKE_S)
            if type != CALL_ID or len(payload) != 16:
                raise AuricleError("bad_message", "A call begins with its 16-byte UUID.")
            call_id = str(uuid.UUID(bytes=payload))
            connection = await app.relay(Open(contract=CONTRACT, call_id=call_id), [call_id])
            earpiece = (
                Earpiece(CONTRACT.sample_rate_hz, partial(_play, writer))
                if app.settings.audiosocket_replies
                else None
            )
            await hold_call(app, connection, partial(_listen, reader, connection), earpiece)
    except AuricleError as error:
        REFUSALS[error.code] += 1
        log("warning", "audiosocket.closed", peer=str(peer), cause=error.message)
        writer.write(HEADER.pack(ERROR, 0))
    finally:
        writer.close()


async def _listen(reader: asyncio.StreamReader, connection: Connection) -> None:
    rate_hz = CONTRACT.sample_rate_hz
    while True:
        type, payload = await _read(reader)
        if type in (HANG_UP, ERROR):
            return
        if type == DTMF:
            with explained("bad_message"):
                pressed = Dtmf(digit=payload.decode("latin-1"))
            await connection.flush(pressed)
        elif type in RATES_HZ:
            if RATES_HZ[type] != rate_hz:
                rate_hz = RATES_HZ[type]
                await connection.configure(
                    Configure(audio=AudioFormat(codec="pcm_s16le", sample_rate_hz=rate_hz))
                )
            await connection.send_audio(payload)
        else:
            raise AuricleError("bad_message", f"Frames of type {type:#04x} are not served.")


async def _play(writer: asyncio.StreamWriter, pcm: bytes) -> None:
    writer.write(HEADER.pack(min(RATES_HZ), len(pcm)) + pcm)
    await writer.drain()


async def _read(reader: asyncio.StreamReader) -> tuple[int, bytes]:
    type, size = HEADER.unpack(await reader.readexactly(HEADER.size))
    return type, await reader.readexactly(size)
