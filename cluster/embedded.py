"""A Ray that lives and dies with this process."""

import logging
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from .environment import embedded_environment

OBJECT_STORE_BYTES = 512 << 20  # It holds only audio on its way to the transcriber.


@contextmanager
def embedded_ray() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="au") as private_dir:  # Short, as socket paths must be.
        os.environ.update(embedded_environment(Path(private_dir)) | dict(os.environ))
        import ray
        from ray._private.node import Node

        # Without a dashboard this process only gathers usage statistics. Even with those off it asks
        # the clouds' metadata addresses where it runs, and Ray has no switch for that.
        Node.start_api_server = lambda *_, **__: None
        try:
            on_stop_signals(signal.default_int_handler)
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
            )
            on_stop_signals(signal.default_int_handler)  # Ray has put in a handler of its own.
            yield
        finally:
            on_stop_signals(signal.SIG_IGN)
            descendants = psutil.Process().children(recursive=True)
            ray.shutdown()
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def on_stop_signals(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
