import pytest
from hypothesis import HealthCheck, settings

from auricle.speech.settings import Settings
from benchmarks.server import Server
from tests.calls import KEY
from tests.recordings import MODEL

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def base_engine():
    return Settings(model=MODEL, device="cpu", workers=1).load_engine()


@pytest.fixture(scope="session")
def server():
    with Server(api_key=KEY, allowed_origins="https://app.example", resume_window_s=8) as running:
        yield running
