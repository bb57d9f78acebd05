"""A real PostgreSQL for the tests, and decisions to put in a log."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from auricle.cluster.environment import free_port
from auricle.speech import events
from auricle.speech.messages import Open
from auricle.speech.session import Store
from auricle.speech.session.ticket import Ticket
from tests.driver import PCM, SESSION_ID, Driver

TICKET = Ticket(
    session_id=SESSION_ID, token_sha256="", owner="default", trace_id="t", request=Open(contract=PCM)
)


@contextmanager
def postgres():
    """Yields a function that makes an empty database and returns its URL."""
    initdb = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    port, user = str(free_port()), "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def run(program, *arguments):
        command = [Path(initdb).resolve().with_name(program), *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def new_database():
        run("createdb", "-h", "127.0.0.1", "-p", port, "-U", "test", name := f"log{time.monotonic_ns()}")
        return f"postgresql://test@127.0.0.1:{port}/{name}"

    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield new_database
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def storing(decision):
    return Store(Driver().session.checkpoint, None, decision)


def decision(key, kind=events.Committed, **changes):
    fields = {"idempotency_key": key, "session_id": "s", "call_id": None, "track": "main", "item_id": key}
    fields |= {"text": "两百块'; --", "language": "zh", "confidence": 0.9, "speaker": None}
    fields |= {"start_ms": 0, "end_ms": 900, "frame_range": (0, 44), "entities": (), "reasons": ()}
    fields |= {"policy": "p-v1", "vad_profile": "v-v1", "transcription_profile": "t-v1"}
    now_ms = round(1000 * time.time())
    return kind(**fields | {"decided_at_ms": now_ms, "expires_at_ms": now_ms + 60_000} | changes)
