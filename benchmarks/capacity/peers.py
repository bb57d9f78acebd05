"""The other servers, each installed from PyPI in an environment of its own.

Both need torch. UV_TORCH_BACKEND=cpu spares the gigabytes of its CUDA build.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auricle.cluster.environment import free_port
from auricle.speech.engines import hub
from auricle.speech.engines.models import ct2_folder, full_name
from auricle.speech.settings import Settings

from ..server import START_S

Running = tuple[int, int]  # A port and a process id.
WARM_UP = Path(__file__).parents[2] / "tests/data/weather.flac"
# What they import on a CPU. Their declared dependencies add CUDA, OpenVINO and PortAudio.
SHARED_NEEDS = ("torch==2.13.0", "fastapi", "python-multipart", "uvicorn", "websockets")
WHISPER_LIVE = """
import sys
from whisper_live.server import TranscriptionServer
TranscriptionServer().run(
    "127.0.0.1", int(sys.argv[1]), backend="faster_whisper", faster_whisper_custom_model_path=sys.argv[2],
    single_model=True, batch_enabled=True, max_clients=256,
)
"""


@contextmanager
def whisper_live(model: str) -> Iterator[Running]:
    python = _install("whisper-live==0.10.0", "faster-whisper==1.2.0", "numpy<2.5", "requests", "scipy")
    port = free_port()
    with _serving([python, "-c", WHISPER_LIVE, port, _converted(model)], port) as pid:
        yield port, pid


@contextmanager
def whisper_live_kit(model: str, language: str) -> Iterator[Running]:
    python = _install("whisperlivekit==0.2.26", "faster-whisper", "librosa", "safetensors", "tiktoken")
    port, name = free_port(), full_name(model)
    command = [python.with_name("whisperlivekit-server"), "--host", "127.0.0.1", "--port", port]
    command += ["--pcm-input", "--language", language, "--log-level", "ERROR", "--warmup-file", WARM_UP]
    command += ["--backend", "faster-whisper", "--encoder-model-path", _converted(model)]
    command += ["--decoder-model-path", name if Path(name).is_dir() else hub.download(name)]
    with _serving(command, port) as pid:
        yield port, pid


def _converted(model: str) -> Path:
    return ct2_folder(full_name(model), Settings().cache_dir)


def _install(peer: str, *needs: str) -> Path:
    """The environment's Python."""
    folder = Settings().cache_dir / "peers" / peer.replace("==", "-")
    if not (complete := folder / "complete").exists():
        subprocess.run(["uv", "venv", "-q", "--allow-existing", "-p", sys.executable, folder], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", folder]
        for packages in ([*SHARED_NEEDS, *needs], ["--no-deps", peer]):
            # In the project's folder, uv would follow the project's rule that leaves torch out.
            subprocess.run([*install, *packages], cwd=folder, check=True)
        complete.touch()
    return folder / "bin/python"


@contextmanager
def _serving(command: list[object], port: int) -> Iterator[int]:
    # CTranslate2 would start four threads, whatever the number of cores.
    environment = {"OMP_NUM_THREADS": str(len(os.sched_getaffinity(0)))} | dict(os.environ)
    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen([*map(str, command)], env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + START_S
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The peer did not start:\n{log.read()}")
                time.sleep(0.2)
            yield process.pid
        finally:
            process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
