"""Runs code among the vendors' client libraries, which have an environment of their own."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def run_against(server, code, folder):
    """Port 8000 in `code` stands for the server's. Returns what it prints."""
    command = ["uv", "run", "--quiet", "--locked", "--project", HERE, "python", HERE / "run_snippet.py"]
    code = code.replace(":8000", f":{server.port}")
    done = subprocess.run(
        command, input=code, cwd=folder, env=server.environment, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-3_000:]
    return done.stdout
