"""The finished results of a batch, kept on disk until all of it is done."""

import os
import pickle
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...speech.errors import AuricleError
from ...speech.settings import Settings

FOLDER = "batches-v1"


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, key: str) -> bool:
        return (self._folder / key).exists()

    def save(self, key: str, pickled: bytes) -> None:
        with _explained(self._folder):
            unfinished = self._folder / "unfinished"
            with unfinished.open("wb") as file:
                file.write(pickled)
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could leave an empty result under the key.
            unfinished.replace(self._folder / key)

    def load(self, key: str) -> Any:
        with _explained(self._folder):
            return pickle.loads((self._folder / key).read_bytes())


@contextmanager
def open_checkpoint(settings: Settings, batch: str) -> Iterator[Checkpoint]:
    """It outlives an interruption. Otherwise it is removed, since it holds what people said."""
    root = settings.state_dir / FOLDER
    folder = root / batch
    with _explained(root):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (status := root.stat()).st_uid != os.geteuid() or status.st_mode & 0o077:
            # Whoever can put a pickle here can run code as this user.
            raise AuricleError(
                "bad_settings", f"{root} must belong to you alone (mode 700). Remove it, and run this again."
            )
        _remove_abandoned(root, settings.retention_days)
        folder.mkdir(exist_ok=True)
        try:
            lock = _lock(folder).acquire()
        except Timeout:
            raise AuricleError("busy", "The same batch is already running.") from None
    with lock:
        yield Checkpoint(folder)
        shutil.rmtree(folder, ignore_errors=True)  # NFS keeps the folder while its lock is open.


def _remove_abandoned(root: Path, days: float) -> None:
    for folder in root.iterdir():
        with suppress(OSError):  # It is locked, or another batch has just removed it.
            if time.time() - folder.stat().st_mtime > days * 86_400:
                with _lock(folder):
                    shutil.rmtree(folder)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", blocking=False)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AuricleError("bad_settings", f"Results cannot be kept in {folder}: {error.strerror}.") from None
