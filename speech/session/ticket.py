"""Whose a session is. It is stored beside the checkpoint."""

import hashlib
import secrets

from ..messages import Open
from ..models import Model


class Ticket(Model):
    session_id: str
    token_sha256: str
    owner: str
    trace_id: str
    request: Open
    call_ids: tuple[str, ...] = ()
    """A telephone system's names for it."""
    is_upload: bool = False
    recoveries: int = 0
    """The store refuses a process that has fewer, since another has taken over from it."""

    @property
    def caller(self) -> str:
        return self.request.call_id or self.session_id

    def admits(self, token: str, owner: str) -> bool:
        return secrets.compare_digest(digest(token), self.token_sha256) and owner == self.owner


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
