"""The keys in force: those of the settings, and those of a file that may change while the server runs."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from ..speech.errors import AuricleError
from ..speech.keys import DEFAULT_OWNER, Scope, read_keys
from ..speech.logs import log
from ..speech.settings import Settings

REREAD_S = 1
EVERY_SCOPE: frozenset[Scope] = frozenset(get_args(Scope))


@dataclass(frozen=True)
class Grant:
    owner: str = DEFAULT_OWNER
    scopes: frozenset[Scope] = EVERY_SCOPE
    secret: str = field(default="", repr=False)
    expires_at: float = float("inf")
    reads_all_commits: bool = False


class Keyring:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed_at = self._stamp()
        self._checked_at = time.monotonic()
        self._grants = self._load()

    def __iter__(self) -> Iterator[Grant]:
        self._refresh()
        return (grant for grant in self._grants.values() if time.time() < grant.expires_at)

    def find(self, secret: bytes) -> Grant | None:
        """By its hash, so the time taken says nothing of any secret."""
        self._refresh()
        grant = self._grants.get(hashlib.sha256(secret).digest())
        return grant if grant and time.time() < grant.expires_at else None

    def _refresh(self) -> None:
        if self._settings.keys_file and time.monotonic() - self._checked_at > REREAD_S:
            self._checked_at = time.monotonic()
            if (stamp := self._stamp()) != self._changed_at:
                self._changed_at = stamp
                try:
                    self._grants = self._load()
                except AuricleError as error:  # Half an edit must not lock everybody out.
                    log("error", "keys.not_reloaded", cause=error.message)

    def _stamp(self) -> tuple[int, int] | None:
        path = self._settings.keys_file
        return (path.stat().st_mtime_ns, path.stat().st_size) if path and path.exists() else None

    def _load(self) -> dict[bytes, Grant]:
        grants: dict[bytes, Grant] = {}
        for grant in self._listed():
            digest = hashlib.sha256(grant.secret.encode()).digest()
            same = grants.get(digest, grant)  # One secret may be given for several settings.
            reads_all = same.reads_all_commits or grant.reads_all_commits
            grants[digest] = Grant(
                same.owner, same.scopes | grant.scopes, same.secret, same.expires_at, reads_all
            )
        return grants

    def _listed(self) -> Iterator[Grant]:
        settings = self._settings
        if key := settings.api_key:
            lacking = {"admin", "commits"} if settings.commit_key else {"admin"}
            yield Grant(scopes=EVERY_SCOPE - lacking, secret=key.get_secret_value())
        if key := settings.admin_key:
            yield Grant("admin", secret=key.get_secret_value())
        if key := settings.commit_key:
            yield Grant(scopes=frozenset({"commits"}), secret=key.get_secret_value(), reads_all_commits=True)
        if key := settings.custom_llm_shared_secret:
            yield Grant(scopes=frozenset({"audio-out"}), secret=key.get_secret_value())
        for each in read_keys(settings.keys_file) if settings.keys_file else ():
            expires_at = each.expires.timestamp() if each.expires else float("inf")
            yield Grant(each.name, each.scopes, each.secret.get_secret_value(), expires_at)
