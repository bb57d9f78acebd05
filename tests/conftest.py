import pytest
from hypothesis import HealthCheck, settings

from auricle.cluster.environment import free_port
from auricle.speech.settings import Settings
from benchmarks.server import Server
from tests.calls import KEY, TWILIO_TOKEN
from tests.recordings import MODEL

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def base_engine():
    return Settings(model=MODEL, device="cpu", workers=1).load_engine()


@pytest.fixture(scope="session")
def server():
    phones = {
        "twilio_auth_token": TWILIO_TOKEN,
        "audiosocket_port": free_port(),
        "audiosocket_peers": "127.0.0.1",
    }
    limits = {"resume_window_s": 8, "max_upload_mb": 8}
    with Server(api_key=KEY, allowed_origins="https://app.example", **phones, **limits) as running:
        yield running
