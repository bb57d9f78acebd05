"""Values packed for another machine, and told apart from one run to the next."""

import hashlib
import io
import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Parcel:
    data: bytes
    """A pickle in which every path is absolute, since workers have another working directory."""
    files: tuple[str, ...]
    """Those of its paths that exist on this machine."""
    name: str
    """The same for equal values, in any process."""

    @classmethod
    def of(cls, value: object) -> Parcel:
        packer = _Packer(buffer := io.BytesIO())
        packer.dump(value)
        return cls(buffer.getvalue(), tuple(packer.files), digest(value))

    def version(self) -> str:
        """Changes when a file that it names does, or one in a folder that it names."""
        stamps = []
        for path in map(Path, self.files):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                with suppress(OSError):  # The work will report it.
                    stamps.append((file, (status := file.stat()).st_size, status.st_mtime_ns))
        return digest((self.name, stamps))


def digest(value: object) -> str:
    pickler = _Canonical(buffer := io.BytesIO())
    pickler.fast = True  # No memo, which depends on whether equal objects are also identical.
    pickler.dump(value)
    return hashlib.sha256(buffer.getbuffer()).hexdigest()[:32]


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.files: list[str] = []

    def reducer_override(self, obj: object) -> Any:
        if not isinstance(obj, Path):
            return NotImplemented
        with suppress(OSError):
            obj.stat()
            self.files.append(str(obj.absolute()))
        return Path, (str(obj.absolute()),)


class _Canonical(pickle.Pickler):
    def persistent_id(self, obj: object) -> Any:
        if isinstance(obj, set | frozenset):  # Their order differs between processes.
            return sorted(map(digest, obj))
        return str(obj.absolute()) if isinstance(obj, Path) else None
