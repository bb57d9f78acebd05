import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from auricle.speech.engines import Capabilities, Request, hub, loader, models
from auricle.speech.engines.loader import Choice, choose, load_engine, prepare
from auricle.speech.engines.mel import mel_filters
from auricle.speech.engines.whisper.features import FFT_SAMPLES
from auricle.speech.errors import AuricleError
from benchmarks.corpus import units
from tests.recordings import scene

TINY = "openai/whisper-tiny"


def hears_the_weather(engine):
    transcript = engine.transcribe(Request(scene(0.3, "weather", 0.2), word_timestamps=True))
    return "weather like in london" in units(transcript.text) and transcript.words[-1].end_ms > 2000


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("gpu", "settings", "expected"),
    [
        (False, {}, [("onnx", models.PARAKEET, "cpu"), ("onnx", "openai/whisper-small", "cpu")]),
        (True, {"model": "parakeet"}, [("onnx", models.PARAKEET, "cpu")]),
        (False, {"engine": "faster-whisper"}, [("faster-whisper", "openai/whisper-small", "cpu")]),
        (True, {}, [("faster-whisper", "openai/whisper-large-v3-turbo", "cuda")]),
        (True, {"engine": "onnx", "model": "base.en"}, [("onnx", "openai/whisper-base.en", "cpu")]),
        (False, {"engine": "mine:Engine", "model": "base"}, [("mine:Engine", "base", "cpu")]),
    ],
)
def test_choices(monkeypatch, gpu, settings, expected):
    monkeypatch.setattr(loader, "_has_gpu", lambda: gpu)
    assert choose(**settings) == tuple(Choice(*each) for each in expected)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"engine": "vosk"}, "Unknown engine 'vosk'"),
        ({"engine": "nowhere.module:Engine"}, "No module named 'nowhere'"),
        ({"engine": "json:Engine"}, "no attribute 'Engine'"),
        ({"model": "enormous"}, "'enormous' is not a folder"),
        ({"model": "/no/such/folder"}, "is not a folder"),
        ({"model": str(Path(__file__).parent)}, "is not a Whisper model"),
        ({"model": "tiny+base+small"}, "names 3 models"),
        ({"model": "parakeet", "device": "cuda"}, "Parakeet runs on CPUs"),
        ({"device": "cuda"}, "no NVIDIA driver"),
        ({"engine": "onnx", "device": "cuda"}, "runs on CPUs"),
    ],
)
def test_a_failure_names_its_cause(monkeypatch, tmp_path, settings, cause):
    monkeypatch.setattr(loader, "_has_gpu", lambda: False)
    with pytest.raises(AuricleError, match=cause):
        load_engine(cache_dir=tmp_path, **settings)


class WithoutCublas:
    """Like CTranslate2, it opens its libraries at the first inference."""

    capabilities = Capabilities()

    def __init__(self, options):
        self.options = options

    def transcribe(self, request):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")


def test_an_engine_is_ready_only_after_an_inference(tmp_path):
    with pytest.raises(AuricleError, match=r"on cuda.*libcublas"):
        load_engine(engine=f"{__name__}:WithoutCublas", device="cuda", cache_dir=tmp_path)


class EmptyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET


@pytest.mark.parametrize(("offline", "cause"), [("0", "does not have it"), ("1", "could not be downloaded")])
def test_a_missing_model_is_told_from_a_missing_network(tmp_path, offline, cause):
    code = """
import sys, pathlib
from auricle.speech.engines.loader import load_engine
load_engine(model="tiny", device="cpu", cache_dir=pathlib.Path(sys.argv[1]))
"""
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as server:
        threading.Thread(target=server.serve_forever).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        result = run_python(
            code, tmp_path, HF_ENDPOINT=endpoint, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE=offline
        )
        server.shutdown()
    assert cause in result.stderr.rpartition("AuricleError")[2]


def test_a_prepared_model_loads_without_the_hub_or_the_converters(model_cache):
    prepare(choose("onnx", "base"), model_cache)
    code = """
import sys, pathlib
from auricle.speech.engines.loader import load_engine
load_engine(model="base", device="cpu", cache_dir=pathlib.Path(sys.argv[1]))
print(sys.modules.keys() & {"huggingface_hub", "ctranslate2", "faster_whisper", "onnx", "torch"})
"""
    assert run_python(code, model_cache).stdout == "set()\n"


def test_a_ctranslate2_folder_selects_its_engine(tmp_path, model_cache):
    folder = shutil.copytree(models.ct2_folder(TINY, model_cache), tmp_path / "converted")
    (folder / "tokenizer.json").unlink()
    assert choose(model=str(folder), device="cpu")[0].engine == "faster-whisper"
    assert hears_the_weather(load_engine(model=str(folder), device="cpu", cache_dir=tmp_path))
    with pytest.raises(AuricleError, match="needs the faster-whisper engine"):
        load_engine(engine="onnx", model=str(folder), cache_dir=tmp_path)


def test_the_capabilities_name_the_model_and_hash_its_source_weights(engine):
    model = engine.capabilities.model
    assert model in (TINY, "openai/whisper-base")
    weights = hub.file(model, "model.safetensors").read_bytes()
    assert engine.capabilities.model_sha256 == hashlib.sha256(weights).hexdigest()


def test_a_changed_folder_is_converted_again(tmp_path):
    folder = shutil.copytree(hub.download(TINY), tmp_path / "mine")
    choice = choose("onnx", str(folder))
    prepare(choice, tmp_path)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(AuricleError, match="could not be prepared"):
        prepare(choice, tmp_path)


@pytest.mark.parametrize("engine", ["onnx", "faster-whisper"])
def test_an_english_only_model(model_cache, engine):
    loaded = load_engine(engine=engine, model="tiny.en", device="cpu", cache_dir=model_cache)
    assert loaded.capabilities.languages == {"en"}
    assert hears_the_weather(loaded)


@pytest.mark.parametrize("engine", ["onnx", "faster-whisper"])
def test_a_bare_untied_fine_tune_with_128_mel_bins_in_bfloat16_shards(tmp_path, engine):
    source, folder = hub.download(TINY), tmp_path / "mine"
    weights = load_file(source / "model.safetensors")
    banks = [mel_filters(bins, FFT_SAMPLES) for bins in (80, 128)]
    centres = [filters @ np.arange(201) / filters.sum(axis=1) for filters in banks]
    resampling = np.array([np.interp(*centres, row) for row in np.eye(128)])
    stem = "model.encoder.conv1.weight"
    weights[stem] = np.einsum("obk,nb->onk", weights[stem], resampling, order="C")
    embeddings = "model.decoder.embed_tokens.weight"
    weights["proj_out.weight"] = weights[embeddings]
    # Normalization hides an offset from the decoder, but not from an output layer that shares these.
    weights[embeddings] = weights[embeddings] + np.random.default_rng(0).normal(0, 0.2, (51865, 1))
    config = json.loads((source / "config.json").read_bytes()) | {"num_mel_bins": 128}
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    for shard in (0, 1):
        part = {name: weights[name].astype(ml_dtypes.bfloat16) for name in list(weights)[shard::2]}
        save_file(part, folder / f"model-0000{shard + 1}-of-00002.safetensors")
    assert hears_the_weather(load_engine(engine=engine, model=str(folder), device="cpu", cache_dir=tmp_path))
