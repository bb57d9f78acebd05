"""OpenAI's and Agora's libraries against a server that has clips, a raw file and the Piper example."""

import base64
import json
import re

import httpx
import pytest

from auricle.speech.clips import Clip
from auricle.speech.engines import Request
from benchmarks.corpus import units
from benchmarks.server import Server
from tests.clients.libraries import HERE, run_against
from tests.encoding import encode_file
from tests.recordings import spoken
from tests.speech.clips.making import recorded, write

ROOT = HERE.parent.parent
ORDER, WEATHER = recorded("order", 24_000), recorded("weather")


@pytest.fixture(scope="module")
def voiced(tmp_path_factory):
    files = {
        "clips/welcome.wav": encode_file(spoken("order", 24_000), 24_000, "wav", "pcm_s16le"),
        "clips/welcome.txt": ORDER.text,
        "weather.pcm": WEATHER.pcm,
    }
    folder = write(tmp_path_factory.mktemp("voice"), files)
    server = Server(api_key="key", clips=folder / "clips", voice_source="examples.piper_voice:reply")
    server.environment |= {
        "CUSTOM_LLM_SHARED_SECRET": "secret",
        "CUSTOM_AUDIO_PCM_PATH": str(folder / "weather.pcm"),
        "CUSTOM_AUDIO_TRANSCRIPT": WEATHER.text,
        "AUDIO_REALTIME_PACING": "false",
    }
    with server:
        yield server


def test_the_openai_sdk_accumulates_the_stream(voiced, tmp_path):
    [documented] = re.findall(
        r"```python\n(import base64.*?)```", (ROOT / "docs/audio-out.md").read_text(), re.S
    )
    more = """
print(audio.model_dump_json())
ask = {"model": "any", "modalities": ["text", "audio"], "audio": {"voice": "alloy", "format": "pcm16"}}
ask["messages"] = [{"role": "assistant", "content": "Good morning. Please wait here."}]
with client.chat.completions.stream(**ask, stream_options={"include_usage": True}) as stream:
    print(stream.get_final_completion().choices[0].message.audio.model_dump_json())
ask["audio"]["voice"] = "welcome"
print(client.chat.completions.create(**ask).choices[0].message.audio.model_dump_json())
"""
    *_, streamed, generated, whole = run_against(voiced, documented + more, tmp_path).splitlines()
    for audio in map(json.loads, (streamed, whole)):
        assert (audio["transcript"], base64.b64decode(audio["data"], validate=True)) == (
            ORDER.text,
            ORDER.pcm,
        )
        assert [word["text"] for word in audio["words"]] == ORDER.text.split()
        assert abs(audio["words"][-1]["end_ts"] - ORDER.duration_ms) < 300
    assert json.loads(generated)["transcript"] == "Good morning. Please wait here."
    assert base64.b64decode(json.loads(generated)["data"], validate=True)


def test_the_piper_example_says_what_its_transcript_says(voiced, base_engine):
    body = {"messages": [{"role": "user", "content": "Good morning. Please open the door."}]}
    response = httpx.post(
        f"{voiced.url}/chat/completions", json=body, headers=voiced.authorization, timeout=60
    )
    audio = response.json()["choices"][0]["message"]["audio"]
    heard = base_engine.transcribe(
        Request(Clip("", base64.b64decode(audio["data"]), 16_000).samples_at(16_000))
    )
    assert audio["transcript"] == "You said: Good morning. Please open the door."
    assert units(heard.text).endswith("good morning please open the door")


def test_the_agora_example_configures_an_agent_that_the_server_answers(voiced, tmp_path):
    code = f"""
import os, runpy, httpx
from agora_agent import Agora, Area

def cloud(request):
    print(request.content.decode())
    return httpx.Response(200, json={{"agent_id": "agent"}})

os.environ.update(CUSTOM_LLM_URL="http://127.0.0.1:8000/chat/completions", MINIMAX_API_KEY="unused")
offline = httpx.Client(transport=httpx.MockTransport(cloud))
client = Agora(area=Area.CN, app_id="a" * 32, app_certificate="b" * 32, httpx_client=offline)
runpy.run_path({str(ROOT / "examples/agora_config.py")!r})["join"](client, "room", "7")
"""
    llm = json.loads(run_against(voiced, code, tmp_path))["properties"]["llm"]
    assert (llm["output_modalities"], llm["vendor"]) == (["audio"], "custom")
    messages = [
        {"role": "assistant", "content": WEATHER.text, "turn_id": 0, "metadata": {"source": "command"}}
    ]
    body = llm["params"] | {"stream": True, "turn_id": 0, "messages": messages}
    response = httpx.post(llm["url"], json=body, headers={"Authorization": f"Bearer {llm['api_key']}"})
    assert b"".join(map(base64.b64decode, re.findall('"data": "(.*?)"', response.text))) == WEATHER.pcm
