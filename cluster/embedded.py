"""Runs the server on a Ray of its own, which lives and dies with this process."""

import asyncio
import logging
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ..serve.access import check_binding
from ..speech.clips.checks import check_voice
from ..speech.engines.loader import choose, prepare
from ..speech.errors import AuricleError
from ..speech.settings import Settings
from .environment import ray_environment

OBJECT_STORE_BYTES = 512 << 20  # It holds only audio on its way to the transcriber.
DRAIN_S = 10
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_server(settings: Settings, report: Callable[[str], None]) -> None:
    """Returns after SIGINT or SIGTERM. What can be refused is refused before Ray starts."""
    check_binding(settings)
    for port in filter(None, (settings.port, settings.audiosocket_port)):
        _check_port(settings.host, port)
    library = settings.load_profiles()
    for warning in check_voice(settings):
        report(f"warning: {warning}")
    choice = choose(settings.engine, settings.model, settings.device)
    prepare(choice, settings.cache_dir)
    report(f"Starting {choice.model} on {choice.engine} ({choice.device})")
    with suppress(KeyboardInterrupt), _embedded_ray():
        from ray import serve

        from ..serve.app import APP_NAME, QUIET, build_app, drain, start_failure

        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)
        serve.start(http_options={"host": settings.host, "port": settings.port}, logging_config=QUIET)
        try:
            serve.run(build_app(settings, library, gpus=int(choice.device == "cuda")), name=APP_NAME)
        except RuntimeError as error:
            raise AuricleError(
                "not_ready", f"The server could not start: {start_failure() or error}"
            ) from None
        report(f"Ready at {settings.url}")
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
        report("Finishing open turns")
        # Serve's router posts to this loop until Ray is down, so the loop must stay open.
        asyncio.new_event_loop().run_until_complete(drain(DRAIN_S))


@contextmanager
def _embedded_ray() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="au") as private_dir:  # Short, as socket paths must be.
        os.environ.update(ray_environment(Path(private_dir)) | dict(os.environ))
        import ray

        try:
            _on_stop_signals(signal.default_int_handler)
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
            )
            _on_stop_signals(signal.default_int_handler)  # Ray has put in a handler of its own.
            yield
        finally:
            _on_stop_signals(signal.SIG_IGN)
            descendants = psutil.Process().children(recursive=True)
            ray.shutdown()
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _on_stop_signals(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)


def _check_port(host: str, port: int) -> None:
    """HAProxy would share the port with another server, and split the callers between the two."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise AuricleError(
            "bad_settings",
            f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}.",
        ) from None
