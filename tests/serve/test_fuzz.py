"""The other vendors' protocols and the credentials, with damaged input."""

import asyncio
import base64
import json
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock
from urllib.parse import urlencode

from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import QueryParams

from auricle.actors.connection import Connection
from auricle.serve.access import AccessControl
from auricle.serve.credentials import issue_secret, read_secret
from auricle.serve.deepgram import listen as deepgram
from auricle.serve.keyring import Grant
from auricle.serve.openai import realtime
from auricle.serve.phone import audiosocket, twilio
from auricle.speech.events import Opened
from auricle.speech.settings import Settings
from tests.calls import KEY
from tests.driver import LIBRARY, SESSION_ID, Driver
from tests.fuzzing import damaged, spliced

AUDIO = base64.b64encode(bytes(range(160))).decode()
INPUT = {
    "format": {"type": "audio/pcmu", "rate": 8_000},
    "transcription": {"model": "whisper-1", "language": "en", "prompt": "Hi", "keywords": ["Auricle"]},
    "turn_detection": {"type": "server_vad", "threshold": 0.5, "silence_duration_ms": 500},
    "noise_reduction": {"type": "far_field"},
}
REALTIME = [
    {
        "type": "session.update",
        "event_id": "1",
        "session": {"type": "transcription", "audio": {"input": INPUT}},
    },
    {
        "type": "transcription_session.update",
        "session": {
            "input_audio_format": "pcm16",
            "turn_detection": {"type": "semantic_vad", "eagerness": "low"},
        },
    },
    {"type": "input_audio_buffer.append", "audio": AUDIO},
    {"type": "input_audio_buffer.commit"},
]
DEEPGRAM = {
    "encoding": "linear16",
    "sample_rate": 16_000,
    "channels": 2,
    "multichannel": "true",
    "model": "nova-3",
}
DEEPGRAM |= {"language": "en", "endpointing": 300, "utterance_end_ms": 1_000, "keywords": "Auricle:2"}
PARAMETERS = {
    "language": "en",
    "prompt": "Hi",
    "hotwords": "a,b",
    "inbound_speaker": "caller",
    "vad_profile": "safe",
}
TWILIO = [
    {
        "event": "start",
        "start": {"callSid": "CA", "streamSid": "MZ", "tracks": ["inbound"], "customParameters": PARAMETERS},
    },
    {"event": "media", "media": {"track": "inbound", "timestamp": "20", "payload": AUDIO}},
    {"event": "dtmf", "dtmf": {"track": "inbound_track", "digit": "1"}},
]


class Local(Connection):
    """A connection to a session machine in this process, where an actor would be."""

    def __init__(self, request):
        fields = request.model_dump(include={"vad", "transcription", "tracks", "split_channels"})
        self.driver = Driver(**request.contract.model_dump() | fields)
        machine = self.driver.session
        opened = Opened(
            session_id=SESSION_ID, token="", contract=machine.contract, ack=machine.ack(), resume_window_s=1
        )
        super().__init__(None, "", None, opened)

    async def _call(self, method, *arguments):
        if method == "resolve":
            return self.driver.session.resolve(*arguments)
        if method == "events":
            await asyncio.Event().wait()
        for input in arguments[1] if method == "feed" else ():
            self.driver.give(input)


class Caller:
    """Sends its messages to an adapter and hangs up."""

    def __init__(self, messages=(), query=""):
        self.received, self.sessions = [], []
        arrivals = [{"type": "", "bytes" if isinstance(m, bytes) else "text": m} for m in messages]
        self.socket = AsyncMock(
            scope={"subprotocols": [], "path": "/v1/listen"}, headers={}, query_params=QueryParams(query)
        )
        self.socket.receive.side_effect = [*arrivals, {"type": "websocket.disconnect", "code": 1000}]
        self.socket.send_text = self._hear
        self.app = SimpleNamespace(
            library=LIBRARY, relay=self._relay, settings=Settings(audiosocket_peers="127.0.0.1")
        )

    async def _relay(self, request, call_ids=()):
        request.model_dump_json()  # As the store does.
        self.sessions.append(Local(request))
        return self.sessions[-1]

    async def _hear(self, text):
        self.received.append(json.loads(text))


def texts(*documents):
    return st.sampled_from(documents).flatmap(lambda d: st.just(d) | damaged(d)).map(json.dumps)


@given(st.lists(texts(*REALTIME) | st.binary(max_size=8), max_size=4))
async def test_a_bad_realtime_event_costs_only_itself(messages):
    caller = Caller([*messages, json.dumps(REALTIME[0])])
    await realtime.realtime(caller.socket, caller.app)
    assert caller.received[-1]["type"] in ("session.updated", "error")
    assert caller.socket.receive.await_count == len(messages) + 2


@given(damaged(DEEPGRAM), st.lists(texts({"type": "Finalize"}) | st.binary(max_size=64), max_size=3))
async def test_deepgram_either_refuses_a_query_or_opens_its_session(query, messages):
    caller = Caller(messages, urlencode(query, errors="surrogatepass"))
    await deepgram.live(caller.socket, caller.app)
    assert caller.socket.send_denial_response.await_count + len(caller.sessions) == 1


@given(texts(TWILIO[0]), st.lists(texts(*TWILIO), max_size=4))
async def test_a_twilio_stream_is_read_to_its_end_or_closed_with_a_cause(start, messages):
    caller = Caller([start, *messages])
    await twilio.media_stream(caller.socket, caller.app)
    if caller.socket.receive.await_count < len(messages) + 2:
        assert caller.socket.close.await_args.args[0] == 1008


def packets(*contents):
    return b"".join(audiosocket.HEADER.pack(kind, len(payload)) + payload for kind, payload in contents)


@given(
    st.lists(
        st.tuples(st.sampled_from([1, 3, 0x10, 0x15, 0x17, 0x18]), st.binary(max_size=5)), max_size=5
    ).flatmap(lambda rest: spliced(packets((1, bytes(16)), *rest)))
)
async def test_an_audiosocket_call_is_always_hung_up(stream):
    caller, reader, writer = Caller(), asyncio.StreamReader(), Mock()
    reader.feed_data(stream)
    reader.feed_eof()
    writer.get_extra_info.return_value = ("127.0.0.1", 0)
    await audiosocket._answer(caller.app, reader, writer)
    writer.close.assert_called_once()
    assert len(caller.sessions) == (stream.startswith(b"\1\0\x10") and len(stream) >= 19)


SECRET = issue_secret(KEY, 2**40, INPUT)


@given(spliced(SECRET.encode()))
def test_a_damaged_client_secret_never_gives_other_terms(offered):
    grant = Grant(secret=KEY)
    assert read_secret(offered, [grant]) in (None, (grant, INPUT))
    assert read_secret(offered, [Grant(secret="another key")]) is None


header_values = st.builds(
    bytes.__add__,
    st.sampled_from(
        [
            b"",
            b"Bearer ",
            b"Bearer ek_",
            b"http://[",
            b"auricle-key.",
            b"token",
            b"openai-insecure-api-key.ek_",
        ]
    ),
    st.binary(max_size=60),
)


@given(
    st.sampled_from(["/v1/sessions", "/v1/realtime", "/v1/listen", "/v1/twilio", "/v1/admin/rollout"]),
    st.dictionaries(
        st.sampled_from([b"authorization", b"host", b"origin", b"x-twilio-signature"]), header_values
    ),
    st.lists(header_values.map(lambda value: value.decode("latin-1")), max_size=3),
)
async def test_no_headers_get_in_without_the_key(path, headers, subprotocols):
    app, send = AsyncMock(), AsyncMock()
    scope = {
        "type": "websocket",
        "path": path,
        "headers": list(headers.items()),
        "subprotocols": subprotocols,
    }
    await AccessControl(app, Settings(api_key=KEY, twilio_auth_token="token"))(scope, AsyncMock(), send)
    assert not app.called and send.await_args_list[0].args[0]["status"] in (401, 403)
