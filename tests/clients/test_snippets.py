"""The vendors' and frameworks' own client libraries against the server, in an environment of their own."""

import re

import pytest

from benchmarks.corpus import units
from tests.calls import TWILIO_TOKEN, socket
from tests.clients.libraries import HERE, run_against
from tests.driver import said
from tests.encoding import encode_file, encode_raw
from tests.recordings import scene

PAGE = (HERE / "../../docs/clients.md").read_text()
SNIPPETS = dict(re.findall(r"^## ([^\n]+)\n+```python\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture
def run(server, tmp_path):
    (tmp_path / "call.wav").write_bytes(encode_file(scene(0.3, "weather", 2), 16_000, "wav", "pcm_s16le"))
    (tmp_path / "call-24khz.pcm").write_bytes(encode_raw(scene(0.3, "weather", 2, rate=24_000)))
    return lambda code: run_against(server, code, tmp_path)


@pytest.mark.parametrize("title", SNIPPETS)
def test_the_documented_snippet_hears_the_words(run, title):
    assert [units(run(SNIPPETS[title]))] == said("weather")


def test_the_openai_sdk_reads_every_kind_of_answer(run):
    run("""
import openai
client = openai.OpenAI(base_url="http://127.0.0.1:8000/v1", api_key=KEY)
def create(**options):
    options.setdefault("file", open("call.wav", "rb"))
    return client.audio.transcriptions.create(model="gpt-4o-transcribe", **options)

assert "whisper-1" in [model.id for model in client.models.list()]
verbose = create(response_format="verbose_json", timestamp_granularities=["word", "segment"])
assert (verbose.language, verbose.words[-1].word) == ("english", "today")
assert verbose.segments[0].text == verbose.text
assert create(response_format="vtt").startswith("WEBVTT")
*deltas, done = create(stream=True)
assert "".join(event.delta for event in deltas) == done.text == verbose.text
try:
    create(file=("notes.wav", b"Not audio."))
    raise SystemExit("It was accepted.")
except openai.BadRequestError as error:
    assert error.code == "not_audio"

session = {"type": "transcription", "audio": {"input": {"turn_detection": None}}}
secret = client.realtime.client_secrets.create(session=session)
with client.with_options(api_key=secret.value).realtime.connect() as realtime:
    assert realtime.recv().session.audio.input.turn_detection is None
client = client.with_options(websocket_base_url="ws://127.0.0.1:8000/v1")
with client.beta.realtime.connect(model="whisper-1") as beta:
    beta.transcription_session.update(session={"input_audio_format": "g711_alaw"})
    assert beta.recv().type == "transcription_session.created"
    assert beta.recv().session.input_audio_format == "g711_alaw"
""")


@pytest.mark.parametrize("algorithm", ["HMAC_SHA1", "HMAC_SHA256"])
async def test_a_signature_made_by_twilios_library_is_accepted(run, server, algorithm):
    signature = run(f"""
from twilio.request_validator import RequestValidator
validator = RequestValidator({TWILIO_TOKEN!r})
print(validator.compute_signature("wss://127.0.0.1:8000/v1/twilio", {{}}, {algorithm!r}))
""")
    headers = {
        "X-Twilio-Signature": signature.strip(),
        "X-Twilio-Webhooks-Signature-Settings": f"algorithm={algorithm}",
    }
    async with socket(server, "/v1/twilio", additional_headers=headers) as websocket:
        assert websocket.response.status_code == 101
