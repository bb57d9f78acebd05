"""`auricle serve`: on a Ray of its own, or on a cluster."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..serve.access import check_binding
from ..serve.keyring import Keyring
from ..speech.bundles.archive import Archive
from ..speech.clips.checks import check_voice
from ..speech.engines.loader import choose, prepare
from ..speech.errors import AuricleError
from ..speech.settings import Settings
from ..speech.turns.smart_turn import SmartTurn, fetch
from .connection import connect, hush
from .embedded import embedded_ray, on_stop_signals
from .environment import serve_environment

EVERY_INTERFACE = ("0.0.0.0", "::")
Report = Callable[[str], None]


def run_server(settings: Settings, report: Report) -> None:
    """Returns after SIGINT or SIGTERM. What can be refused is refused before Ray starts."""
    check_binding(settings)
    Keyring(settings)
    for profile in settings.load_profiles():
        settings.with_model(getattr(profile, "model", None))
    if settings.record:
        Archive(settings.record).check_writable()
    for warning in check_voice(settings):
        report(f"warning: {warning}")
    with suppress(KeyboardInterrupt), (_joined if settings.address else _embedded)(settings, report) as sized:
        from ray import serve

        from ..serve.deployments import APP_NAME, QUIET, build_app, drain, start_failure

        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)
        serve.start("HeadOnly", {"host": settings.host, "port": settings.port}, logging_config=QUIET)
        try:
            serve.run(build_app(sized), name=APP_NAME)
        except RuntimeError as error:
            raise AuricleError(
                "not_ready", f"The server could not start: {start_failure() or error}"
            ) from None
        report(f"Ready at {settings.url}{', on the head node' * bool(settings.address)}")
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
        report("Finishing open turns")
        # Serve's router posts to this loop until Ray is down, so the loop must stay open.
        asyncio.new_event_loop().run_until_complete(drain())


@contextmanager
def _embedded(settings: Settings, report: Report) -> Iterator[Settings]:
    for port in filter(None, (settings.port, settings.audiosocket_port)):
        _check_port(settings.host, port)
    pools = [
        choose(settings.engine, model, settings.device)
        for model in (settings.model, *settings.models.values())
    ]
    for choices in pools:
        prepare(choices, settings.cache_dir)
        for choice in choices:
            report(f"Starting {choice.model} on {choice.engine} ({choice.device})")
    if settings.smart_turn:
        SmartTurn(fetch(settings.smart_turn), threads=1)
    if settings.replica_gpus is None and pools[0][0].device == "cuda":  # They share one.
        replicas = len(pools) * (settings.max_replicas or settings.min_replicas)
        settings = settings.model_copy(update={"replica_gpus": 1000 // replicas / 1000})
    with embedded_ray():
        yield settings


@contextmanager
def _joined(settings: Settings, report: Report) -> Iterator[Settings]:
    assert settings.address
    # HAProxy reaches replicas at their nodes' addresses, so it needs them to listen on those.
    connect(settings.address, serve_environment(haproxy=settings.host in EVERY_INTERFACE))
    on_stop_signals(signal.default_int_handler)
    from ray import serve

    from ..serve.deployments import APP_NAME, for_cluster

    sized = for_cluster(settings)
    report(f"Starting transcribers of {sized.replica_cpus:g} CPU and {sized.replica_gpus:g} GPU each")
    if os.environ.get("RAY_AUTH_MODE") != "token":
        report("warning: The cluster has no token. Whoever reaches its ports can run code on it.")
    try:
        yield sized
    finally:
        on_stop_signals(signal.SIG_DFL)
        logging.getLogger("ray.serve").disabled = True  # It complains as its own parts go.
        hush()
        if set(serve.status().applications) - {APP_NAME}:
            serve.delete(APP_NAME)
        else:
            serve.shutdown()


def _check_port(host: str, port: int) -> None:
    """HAProxy would share the port with another server, and split the callers between the two."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise AuricleError(
            "bad_settings", f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}."
        ) from None
