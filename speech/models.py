"""The base of everything that users write or read as JSON or TOML."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import AuricleError


class Model(BaseModel):
    """Immutable. A misspelt field is an error, since ignoring it would silently drop a setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@contextmanager
def explained(code: str, source: str = "", *, quote: bool = True) -> Iterator[None]:
    """Turns a validation failure into an error that names each field, its rule and the value given."""
    try:
        yield
    except ValidationError as failure:
        causes = []
        for error in failure.errors()[:5]:
            field, given = ".".join(map(str, error["loc"]))[:80], error["input"]
            cause = error["msg"].removeprefix("Value error, ")[:300]
            if (
                quote
                and field
                and isinstance(given, str | int | float)
                and error["type"] != "extra_forbidden"
            ):
                cause += f" (got {given!r:.60})"
            causes.append(f"{field}: {cause}" if field else cause)
        raise AuricleError(code, (f"{source}: " if source else "") + "; ".join(causes)) from None


def read_toml(path: Path, code: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, RecursionError, ValueError) as error:
        raise AuricleError(code, f"{path} cannot be read as UTF-8 TOML: {error}") from None
