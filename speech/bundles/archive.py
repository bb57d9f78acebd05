"""Bundles in a folder or an object store: `DAY/SESSION_ID/000000.json.gz` and so on."""

import gzip
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ..errors import AuricleError
from ..models import explained
from .format import FORMAT, Head, Part

FIRST_PART = "000000.json.gz"
MAX_PART_BYTES = 256 << 20
RESERVED_DISK_BYTES = 256 << 20  # The commit log may share the disk, and it matters more.
SESSION_ID = "[0-9a-f]{32}"
_BUNDLE = re.compile(rf"{SESSION_ID}(-r\d+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_PART = re.compile(r"/\d{6}\.json\.gz$")


class Bundle:
    def __init__(self, uri: str | Path) -> None:
        self.uri = str(uri)
        self.damage: str | None = None
        self._files, self._folder = _locate(self.uri)

    def parts(self) -> Iterator[Part]:
        """One at a time. A crash may have torn the last, which is left out and named in `damage`."""
        with _explained(self.uri):
            paths = sorted(filter(_PART.search, self._files.ls(self._folder, detail=False)))
        for number, path in enumerate(paths):
            if path != self._path(number):
                raise AuricleError("bad_bundle", f"Part {number} is missing.")
            try:
                yield self._read(number)
            except EOFError, zlib.error, gzip.BadGzipFile, ValueError:
                if not 0 < number == len(paths) - 1:
                    raise AuricleError("bad_bundle", f"Part {number} is damaged.") from None
                self.damage = f"Part {number}, the last, is torn and was left out."

    @cached_property
    def first(self) -> Part:
        if (part := next(self.parts(), None)) is None or part.head is None:
            raise AuricleError("bad_bundle", f"It has no first part, {FIRST_PART}.")
        return part

    @property
    def head(self) -> Head:
        assert self.first.head
        return self.first.head

    def write(self, number: int, content: bytes) -> bool:
        """False if the bundle has been deleted, in which case it stays so."""
        with _explained(self.uri):
            if number and not self._files.exists(self._path(0)):
                return False
            if _is_local(self._files):
                (folder := Path(self._folder)).parent.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700, exist_ok=True)
                if shutil.disk_usage(folder).free < RESERVED_DISK_BYTES:
                    raise OSError(f"under {RESERVED_DISK_BYTES >> 20} MB of the disk are free")
            self._files.pipe_file(self._path(number), content)
        return True

    def _read(self, number: int) -> Part:
        with _explained(self.uri):
            file = self._files.open(self._path(number))
        with file, gzip.open(file) as unpacked:
            if len(content := unpacked.read(MAX_PART_BYTES + 1)) > MAX_PART_BYTES:
                raise AuricleError("bad_bundle", f"Part {number} is over {MAX_PART_BYTES >> 20} MB.")
        fields = from_json(content)  # Unlike Python's parser, it refuses text that cannot be printed.
        if isinstance(fields, dict) and (found := fields.get("format")) != FORMAT:
            raise AuricleError("bad_bundle", f"It has format {found!r:.20}, and this release reads {FORMAT}.")
        with explained("bad_bundle", f"Part {number}"):
            return Part.model_validate(fields)

    def _path(self, number: int) -> str:
        return f"{self._folder}/{number:06}.json.gz"


class Archive:
    def __init__(self, uri: str | Path) -> None:
        self.uri = str(uri)
        self._files, self._root = _locate(self.uri)

    def check_writable(self) -> None:
        with _explained(self.uri):
            if _is_local(self._files):  # In an object store, this would create a mistyped bucket.
                self._files.makedirs(self._root, exist_ok=True)
            self._files.pipe_file(probe := f"{self._root}/.auricle-probe", b"")
            self._files.rm_file(probe)

    def new_bundle(self, day: date, session_id: str, recoveries: int) -> Bundle:
        """Each process that takes a session over begins a bundle of its own."""
        return Bundle(self._uri(f"{self._root}/{day}/{session_id}{f'-r{recoveries}' if recoveries else ''}"))

    def bundles(self) -> list[str | Path]:
        """All bundles at or under the root, wherever they have been moved to."""
        with _explained(self.uri):
            if _is_local(self._files) and not self._files.exists(self._root):
                raise AuricleError("bad_bundle", f"{self.uri} does not exist.")
            paths = self._files.find(self._root)
        return [
            self._uri(path.rpartition("/")[0]) for path in sorted(paths) if path.endswith(f"/{FIRST_PART}")
        ]

    def delete(self, session_id: str) -> int:
        """Returns how many bundles there were. A session that is still going on stops being recorded."""
        if not re.fullmatch(SESSION_ID, session_id := session_id.lower().replace("-", "")):
            raise AuricleError("bad_message", "A session id is 32 hexadecimal digits.")
        return sum(self._remove(day, session_id) for day in self._days())

    def prune(self, before: date) -> int:
        """Removes the bundles of sessions that opened before this day, and nothing else."""
        return sum(self._remove(day, "") for day in self._days() if day[-10:] < before.isoformat())

    def _days(self) -> list[str]:
        return self._list(self._root, _DAY)

    def _remove(self, day: str, prefix: str) -> int:
        folders = [path for path in self._list(day, _BUNDLE) if path.rpartition("/")[2].startswith(prefix)]
        with _explained(self.uri):
            for folder in folders:
                self._files.rm(folder, recursive=True)
        if _is_local(self._files) and not prefix:
            with suppress(OSError):
                Path(day).rmdir()
        return len(folders)

    def _list(self, folder: str, name: re.Pattern[str]) -> list[str]:
        with _explained(self.uri), suppress(FileNotFoundError):
            paths = [path.rstrip("/") for path in self._files.ls(folder, detail=False)]
            return [path for path in paths if name.fullmatch(path.rpartition("/")[2])]
        return []

    def _uri(self, path: str) -> str | Path:
        return Path(path) if _is_local(self._files) else self._files.unstrip_protocol(path)


def recorded_model(bundles: list[str | Path]) -> str | None:
    """That of the first one that can be read. An engine that names no model is recorded as module:Class."""
    for bundle in map(Bundle, bundles):
        with suppress(AuricleError):
            head = bundle.head
            named = head.profiles.transcription and head.profiles.transcription.model
            model = (head.start.models or {}).get(named or "", head.start.engine).model
            return model if model and ":" not in model else None
    return None


@contextmanager
def damage_explained() -> Iterator[None]:
    """A part in good form can still hold what no session could have taken in or given out."""
    try:
        with explained("bad_bundle", "It is damaged"):
            yield
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        RuntimeError,
        StopIteration,
        TypeError,
        ValueError,
    ) as error:
        raise AuricleError(
            "bad_bundle", f"It is damaged, or its session failed in this way too: {error!r:.200}"
        ) from None


def _is_local(files: Any) -> bool:
    return "file" in files.protocol


def _locate(uri: str) -> tuple[Any, str]:
    import fsspec  # Only a server that records pays for it.

    with _explained(uri):
        files, path = fsspec.url_to_fs(uri, use_listings_cache=False)  # Others write there too.
    return files, path.rstrip("/")


@contextmanager
def _explained(uri: str) -> Iterator[None]:
    """Each object store has its own exceptions."""
    try:
        yield
    except AuricleError:
        raise
    except Exception as error:
        place = re.sub(r"(?<=://)[^/]*@|\?.*", "", uri)  # Without credentials.
        cause = getattr(error, "strerror", None) or error
        raise AuricleError("archive_unavailable", f"{place} cannot be used: {cause}") from None
