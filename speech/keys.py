"""The keys that the server accepts, and what each may do."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BeforeValidator, Field, SecretStr

from .errors import AuricleError
from .models import Model, explained, read_toml

Scope = Literal["ingest", "audio-out", "commits", "metrics", "admin"]
DEFAULT_OWNER = "default"
MIN_SECRET_CHARS = 16


class Key(Model):
    name: str = Field(pattern=r"^[\w.-]{1,60}$")
    """Sessions and commits belong to the name, so two secrets under one name make a rotation seamless."""
    secret: SecretStr
    scopes: frozenset[Annotated[Scope, BeforeValidator(lambda s: str(s).lower().replace("_", "-"))]]
    expires: AwareDatetime | None = None


class KeyFile(Model):
    format: Literal[1] = 1
    key: tuple[Key, ...] = Field(default=(), max_length=10_000)


def read_keys(path: Path) -> tuple[Key, ...]:
    with explained("bad_keys", str(path), quote=False):
        keys = KeyFile.model_validate(read_toml(path, "bad_keys")).key
    secrets = [key.secret.get_secret_value() for key in keys]
    if short := [key.name for key, s in zip(keys, secrets, strict=True) if len(s) < MIN_SECRET_CHARS]:
        raise AuricleError(
            "bad_keys", f"{path}: the secret of {short[0]} is under {MIN_SECRET_CHARS} characters."
        )
    if len(set(secrets)) < len(secrets):
        raise AuricleError("bad_keys", f"{path}: two keys have the same secret.")
    return keys
