"""A Ray cluster on this machine, whose autoscaler starts and stops nodes with logical GPUs."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import platformdirs
import psutil

from auricle.cluster.environment import CLIENT_ENVIRONMENT, HEAD_ENVIRONMENT, free_port

RAY = str(Path(sys.executable).with_name("ray"))
HEAD_ID = "f" * 51 + "00000"  # What the autoscaler's local provider calls the head.
PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
OBJECT_STORE_BYTES = 200 << 20


class Cluster:
    def __init__(self, min_workers: int, max_workers: int, *arguments: str, **variables: str) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self._folder = tempfile.TemporaryDirectory(prefix="au", ignore_cleanup_errors=True)
        self._arguments = arguments or ("--include-dashboard=false",)
        self._workers = {"min_workers": min_workers, "max_workers": max_workers}
        self.variables = CLIENT_ENVIRONMENT | variables
        self.variables |= {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_TMPDIR": self._folder.name,
        }

    def __enter__(self) -> Self:
        (config := Path(self._folder.name, "cluster.json")).write_text(json.dumps(self._config))
        head = {
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
            "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID,
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_worker_niceness": "0",
        }
        ports = ("--ray-client-server-port", "--dashboard-agent-listen-port")
        command = [RAY, "start", "--head", f"--port={self.address.partition(':')[2]}", "--num-cpus=0"]
        command += [f"--autoscaling-config={config}", f"--object-store-memory={OBJECT_STORE_BYTES}"]
        command += [
            "--min-worker-port=0",
            "--max-worker-port=0",
            *(f"{port}={free_port()}" for port in ports),
        ]
        environment = (
            os.environ | self.variables | HEAD_ENVIRONMENT | head | quiet_home(Path(self._folder.name))
        )
        with Path(self._folder.name, "start.log").open("w+") as log:
            if subprocess.run(
                [*command, *self._arguments], env=environment, stdout=log, stderr=log
            ).returncode:
                self.__exit__()
                log.seek(0)
                raise RuntimeError(f"Ray did not start:\n{log.read()}")
        return self

    def __exit__(self, *_: object) -> None:
        while processes := self.processes():
            kill(processes)
            time.sleep(0.2)
        self._folder.cleanup()

    def processes(self) -> list[psutil.Process]:
        """Its daemons, which name its folder in their commands, and all that they have started."""
        found = set()
        for process in psutil.process_iter(["cmdline"]):
            with suppress(psutil.Error):
                if self._folder.name in " ".join(process.info["cmdline"] or ()):
                    found |= {process, *process.children(recursive=True)}
        return sorted(found, key=lambda process: process.pid)

    def worker_nodes(self) -> list[psutil.Process]:
        """Their raylets."""
        raylets = []
        for process in self.processes():
            with suppress(psutil.Error):
                is_worker = process.name() == "raylet" and f"--node_id={HEAD_ID}" not in process.cmdline()
                raylets += [process] if is_worker and process.status() != "zombie" else []
        return raylets

    @property
    def _config(self) -> dict[str, object]:
        resources = {"CPU": 1, "GPU": 1, "object_store_memory": OBJECT_STORE_BYTES}
        provider = {
            "type": "external",
            "module": PROVIDER,
            "gcs_address": self.address,
            "head_node_id": HEAD_ID,
        }
        flags = (
            "use_node_id_as_ip",
            "disable_node_updaters",
            "disable_launch_config_check",
            "launch_multiple",
        )
        steps = (
            "initialization",
            "setup",
            "head_setup",
            "worker_setup",
            "head_start_ray",
            "worker_start_ray",
        )
        return {
            "cluster_name": "local",
            "provider": provider | dict.fromkeys(flags, True),
            "max_workers": self._workers["max_workers"],
            "auth": {},
            "file_mounts": {},
            "cluster_synced_files": [],
            **{f"{step}_commands": [] for step in steps},
            "idle_timeout_minutes": 0.1,
            "head_node_type": "ray.head.default",
            "available_node_types": {
                "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
                "gpu": {"resources": resources, "node_config": {}} | self._workers,
            },
        }


def quiet_home(folder: Path) -> dict[str, str]:
    """A head asks the clouds' metadata addresses where it runs, unless its home has this file."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), "XDG_CACHE_HOME": str(platformdirs.user_cache_path())}


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
