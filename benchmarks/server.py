"""`auricle serve` in a process of its own, and a relay in front of it whose connections can be cut."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from auricle.cluster.environment import free_port

from .cluster import Cluster

AURICLE = str(Path(sys.executable).with_name("auricle"))
START_S = 240


def titled(processes: list[psutil.Process], title: str) -> list[psutil.Process]:
    """Ray names each process after its actor or deployment."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] if re.match(rf"ray::(\S*:)?{title}\b", " ".join(process.cmdline())) else []
    return found


class Server:
    def __init__(self, cluster: Cluster | None = None, **settings: Any) -> None:
        """On whisper-base, unless a model is named. An empty name gives the default models."""
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._state = tempfile.TemporaryDirectory()
        own = {
            "model": "openai/whisper-base",
            "device": "cpu",
            "port": self.port,
            "state_dir": self._state.name,
        }
        if cluster:  # Its nodes have one CPU and one logical GPU each.
            own |= {"address": cluster.address, "host": "0.0.0.0", "replica_cpus": 1, "replica_gpus": 1}
        self.settings = settings = own | settings
        self.environment = os.environ | {f"AURICLE_{name.upper()}": str(v) for name, v in settings.items()}
        self.environment |= cluster.variables if cluster else {}
        self.key: str | None = settings.get("api_key")
        self.authorization = {"Authorization": f"Bearer {self.key}"}

    def __enter__(self) -> Self:
        self._log = tempfile.TemporaryFile("a+")
        self.process = subprocess.Popen(
            [AURICLE, "serve"],
            env=self.environment,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        deadline = time.monotonic() + START_S
        while "Ready at" not in self.log:
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.terminate()
                raise RuntimeError(f"The server did not start:\n{self.log}")
            time.sleep(0.1)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(60)
        self._log.close()

    def processes(self, title: str) -> list[psutil.Process]:
        return titled(psutil.Process(self.process.pid).children(recursive=True), title)

    @property
    def log(self) -> str:
        self._log.seek(0)
        return self._log.read()


class Relay:
    def __init__(self, port: int) -> None:
        self._port = port
        self._writers: set[asyncio.StreamWriter] = set()
        self._swallowing = False

    async def __aenter__(self) -> Self:
        self._listener = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        await self.cut()

    async def cut(self, swallow_s: float = 0) -> None:
        """Loses what is sent in both directions for a while, as a failing network does, then resets."""
        self._swallowing = True
        await asyncio.sleep(swallow_s)
        while self._writers:
            self._writers.pop().transport.abort()
        self._swallowing = False

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers |= {writer, far_writer}
        await asyncio.gather(self._pipe(reader, far_writer), self._pipe(far_reader, writer))

    async def _pipe(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while (data := await reader.read(1 << 16)) and not writer.is_closing():
                if not self._swallowing:
                    writer.write(data)
                    await writer.drain()
        writer.close()
