from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from auricle.cluster.environment import free_port
from auricle.speech.settings import Settings
from benchmarks.server import Server
from tests.calls import KEY, TWILIO_TOKEN
from tests.recordings import MODEL
from tests.stores import postgres

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def base_engine():
    return Settings(model=MODEL, device="cpu", workers=1).load_engine()


@pytest.fixture(scope="session")
def server():
    features = {
        "twilio_auth_token": TWILIO_TOKEN,
        "audiosocket_port": free_port(),
        "audiosocket_peers": "127.0.0.1",
    }
    features |= {
        "audiosocket_replies": True,
        "voice_source": "tests.voice:reply",
        "policy": Path(__file__).with_name("policy.toml"),
    }
    limits = {"resume_window_s": 8, "max_upload_mb": 8}
    with Server(api_key=KEY, allowed_origins="https://app.example", **features, **limits) as running:
        yield running


@pytest.fixture(scope="session")
def new_database():
    with postgres() as create:
        yield create


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'log.sqlite'}"
    return request.getfixturevalue("new_database")()
