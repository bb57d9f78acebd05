"""The audit log. It is only ever appended to, and its last entry is the state of the rollout."""

import sqlalchemy as sql

from ..database import Database, schema
from ..profiles import Library
from .state import AuditEntry, Change, Rollout

_audit = sql.Table(
    "auricle_audit",
    schema,
    sql.Column("position", sql.BigInteger, primary_key=True, autoincrement=False),
    sql.Column("body", sql.Text, nullable=False),
)


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def apply(self, change: Change, who: str, now_ms: int) -> AuditEntry:
        with self._database.writing() as db:
            last = next(iter(_latest(db, 1)), None)
            for profile in change.candidate.profiles:  # A name that was rolled out keeps its content.
                bodies = db.scalars(sql.select(_audit.c.body).where(_audit.c.body.contains(profile.name)))
                earlier = (AuditEntry.model_validate_json(body).change.candidate for body in bodies)
                Library([profile, *(each for pair in earlier for each in pair.profiles)])
            state = (last.state if last else Rollout()).after(change, who)
            position = last.position + 1 if last else 1
            entry = AuditEntry(position=position, at_ms=now_ms, who=who, change=change, state=state)
            db.execute(_audit.insert(), {"position": position, "body": entry.model_dump_json()})
        return entry

    def latest(self, limit: int, before: int | None = None) -> list[AuditEntry]:
        """The newest first."""
        with self._database.reading() as db:
            return _latest(db, limit, before)


def _latest(db: sql.Connection, limit: int, before: int | None = None) -> list[AuditEntry]:
    query = sql.select(_audit.c.body).order_by(_audit.c.position.desc()).limit(limit)
    bodies = db.scalars(query if before is None else query.where(_audit.c.position < before))
    return [AuditEntry.model_validate_json(body) for body in bodies]
