from functools import cache

import pytest
from platformdirs import user_cache_path

from auricle.speech.engines import hub
from auricle.speech.engines.loader import load_engine
from auricle.speech.engines.whisper.vocabulary import Vocabulary
from tests.recordings import MODEL


@pytest.fixture(scope="session")
def model_cache():
    return user_cache_path("auricle")


@pytest.fixture(scope="session")
def engines(model_cache):
    """CTranslate2 encodes the full window, so it gets the smaller model."""
    models = {"onnx": "base", "faster-whisper": "tiny"}
    return cache(
        lambda name: load_engine(engine=name, model=models[name], device="cpu", cache_dir=model_cache)
    )


@pytest.fixture
def onnx(engines):
    return engines("onnx")


@pytest.fixture(params=["onnx", "faster-whisper"])
def engine(engines, request):
    return engines(request.param)


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary(hub.file(MODEL, "tokenizer.json"))
