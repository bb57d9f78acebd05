"""Joining a Ray cluster that someone else runs."""

import logging
import os
import socket
from urllib.parse import urlsplit

from ..speech.errors import AuricleError
from .environment import CLIENT_ENVIRONMENT

CONNECT_S = 10
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def connect(address: str, serving: dict[str, str] | None = None) -> None:
    """For the rest of this process. `address` is auto, or the head's host:port.

    A server gives the variables that its processes need, and hears their logs.
    """
    if address != "auto":
        _check_reachable(address)
    os.environ.update(CLIENT_ENVIRONMENT | (serving or {}) | dict(os.environ))
    import ray
    from ray.exceptions import RayError

    if not serving:
        hush()
    runtime_env = serving and {"env_vars": {name: os.environ[name] for name in serving}}
    try:
        ray.init(
            address,
            ignore_reinit_error=True,
            runtime_env=runtime_env,
            log_to_driver=bool(serving),
            logging_level=logging.CRITICAL,
        )
    except (OSError, RuntimeError, ValueError, RayError) as error:
        raise AuricleError("cluster_failed", f"The Ray cluster {address} cannot be joined: {error}") from None


def hush() -> None:
    """Ray has no switch for this: it prints each worker's death on stdout, among our results."""
    from ray._private import worker

    worker.print_to_stdstream = lambda *_, **__: None


def _check_reachable(address: str) -> None:
    """Ray would retry a mistyped address for minutes."""
    try:
        target = urlsplit(f"//{address}")
        if target.path or not (target.hostname and target.port):
            raise ValueError(address)
        with socket.create_connection((target.hostname, target.port), CONNECT_S) as head:
            head.sendall(HTTP2_PREFACE)
            if head.recv(6) == b"HTTP/1":  # The dashboard. The head speaks gRPC.
                raise ValueError(address)
    except ValueError:
        raise AuricleError(
            "bad_settings",
            f"--address must be auto or the head's host:port, such as 10.0.0.5:6379, not {address!r}. "
            "The dashboard's address is for `ray job submit`.",
        ) from None
    except OSError as error:
        cause = error.strerror or error
        raise AuricleError("cluster_failed", f"No Ray cluster answers at {address}: {cause}.") from None
