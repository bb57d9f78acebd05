from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from auricle.cluster.environment import free_port
from auricle.speech.bundles.archive import Archive
from auricle.speech.bundles.replay import replay
from auricle.speech.settings import Settings
from benchmarks.server import Server
from tests.calls import ADMIN_KEY, KEY, OTHER_KEY, TWILIO_TOKEN, key_file
from tests.recordings import MODEL
from tests.stores import postgres

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two groups of about equal length run side by side: one shares a server, and the other does not."""
    apart = ("tests/speech/", "tests/benchmarks/", "tests/cli/test_evaluate")
    own_server = ("a_stop_signal", "an_engine", "an_utterance")
    apart += tuple(f"tests/cluster/test_embedded.py::test_{name}" for name in own_server)
    for item in items:
        item.add_marker(pytest.mark.xdist_group("apart" if item.nodeid.startswith(apart) else "server"))


@pytest.fixture(scope="session")
def base_engine():
    return Settings(model=MODEL, device="cpu", workers=1).load_engine()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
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
    limits = {"resume_window_s": 30, "max_upload_mb": 8}
    folder = tmp_path_factory.mktemp("server")
    (folder / "keys.toml").write_text(key_file(other=(OTHER_KEY, ["ingest", "commits"])))
    features |= {"admin_key": ADMIN_KEY, "keys_file": folder / "keys.toml"}
    features |= {"record": folder / "bundles", "keep_audio": True}
    with Server(api_key=KEY, allowed_origins="https://app.example", **features, **limits) as running:
        yield running
        log = running.log
    # Whatever the tests did to their sessions, each can be replayed, and the log has no text or secret.
    bundles = Archive(running.settings["record"]).bundles()
    assert {bundle: found for bundle in bundles if (found := replay(bundle).differences)} == {}
    assert not [word for word in (KEY, ADMIN_KEY, OTHER_KEY, TWILIO_TOKEN, "weather") if word in log]


@pytest.fixture(scope="session")
def new_database():
    with postgres() as create:
        yield create


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'log.sqlite'}"
    return request.getfixturevalue("new_database")()
