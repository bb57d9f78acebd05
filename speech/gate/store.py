"""The commit log on disk: every decision, in one order."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql

from ..database import Database, read_counter, schema, write_counter
from ..errors import AuricleError
from ..events import DECISION, Committed, Decision, Held, Reason, Rejected
from ..keys import DEFAULT_OWNER

_decisions = sql.Table(
    "auricle_decisions",
    schema,
    sql.Column("position", sql.BigInteger, primary_key=True, autoincrement=False),
    sql.Column("idempotency_key", sql.Text, nullable=False),
    sql.Column("is_hold", sql.Boolean, nullable=False),
    sql.Column("verdict", sql.Text, nullable=False),
    sql.Column("decided_at_ms", sql.BigInteger, nullable=False, index=True),
    sql.Column("open_until_ms", sql.BigInteger, index=True),  # Set while a hold waits.
    sql.Column("body", sql.Text, nullable=False),
    sql.Column("owner", sql.Text, nullable=False),
    sql.UniqueConstraint("idempotency_key", "is_hold"),  # At most one hold and one outcome.
)
_row = _decisions.c


@dataclass(frozen=True)
class Page:
    decisions: list[Decision]
    position: int
    """To read after next time."""


class CommitStore:
    """Where a method takes an `owner`, it sees only the decisions of that key's sessions."""

    def __init__(self, url: str) -> None:
        self.database = Database(url)
        self.database.counter("pruned", 0)

    def append(self, decision: Decision, owner: str = DEFAULT_OWNER) -> Decision:
        with self.database.writing() as db:
            return append_decision(db, decision, owner)

    def resolve(
        self, key: str, *, confirmed: bool, now_ms: int, owner: str | None = None, alternative: bool = False
    ) -> Decision:
        """Ends a hold, once. Whoever comes later gets the outcome of whoever came first."""
        with self.database.writing() as db:
            if not isinstance(latest := _latest(db, key, owner), Held):
                return latest
            if alternative:
                latest = _with_alternative(latest)
            of_key = _row.idempotency_key == key
            db.execute(_decisions.update().where(of_key).values(open_until_ms=None))
            holder = db.execute(sql.select(_row.owner).where(of_key)).scalar_one()
            return _insert(db, _outcome(latest, confirmed, now_ms), holder)

    def latest(self, key: str) -> Decision:
        with self.database.reading() as db:
            return _latest(db, key, None)

    def holds(
        self, *, due_by_ms: float = 2**62, limit: int = 1_000, owner: str | None = None
    ) -> list[Decision]:
        """Those that wait, and expire by the time given."""
        with self.database.reading() as db:
            return _select(db, _row.open_until_ms <= int(due_by_ms), limit=limit, owner=owner)

    def read(
        self, after: int | None, verdicts: Collection[str], limit: int, owner: str | None = None
    ) -> Page:
        """None starts at the oldest decision kept."""
        with self.database.reading() as db:
            last = read_counter(db, "last")
            wanted = (_row.position > (after or 0), _row.position <= last, _row.verdict.in_(verdicts))
            decisions = _select(db, *wanted, limit=limit, owner=owner)
            if after is not None and after < (pruned := read_counter(db, "pruned")):
                raise AuricleError("cursor_expired", f"Decisions up to position {pruned} are past retention.")
        if after is not None and after > last:
            raise AuricleError(
                "bad_cursor", f"The log ends at position {last}. Is this another log's cursor?"
            )
        return Page(decisions, decisions[-1].position if len(decisions) == limit else last)

    def prune(self, before_ms: int, keep: int) -> None:
        """Removes the oldest decisions, but none from a waiting hold on."""
        with self.database.writing() as db:
            aged = db.scalar(sql.select(sql.func.max(_row.position)).where(_row.decided_at_ms < before_ms))
            waiting = db.scalar(
                sql.select(sql.func.min(_row.position)).where(_row.open_until_ms.is_not(None))
            )
            through = max(aged or 0, read_counter(db, "last") - keep)
            through = min(through, waiting - 1) if waiting else through
            if through > read_counter(db, "pruned"):
                db.execute(_decisions.delete().where(_row.position <= through))
                write_counter(db, "pruned", through)


def append_decision(db: sql.Connection, decision: Decision, owner: str) -> Decision:
    """The decision with its position. If its key has one already, that one is returned instead."""
    return next(iter(decisions_of(db, decision.idempotency_key)), None) or _insert(db, decision, owner)


def decisions_of(db: sql.Connection, key: str) -> list[Decision]:
    return _select(db, _row.idempotency_key == key)


def _with_alternative(hold: Held) -> Held:
    if not (other := hold.alternative):
        raise AuricleError("no_alternative", "The hold has only one reading.")
    return hold.model_copy(update={"text": other.text, "entities": other.entities, "confidence": None})


def _outcome(hold: Held, confirmed: bool, now_ms: int) -> Decision:
    fields: dict[str, Any] = hold.model_dump(
        exclude={"type", "verdict", "reasons", "expires_at_ms", "alternative"}
    ) | {"decided_at_ms": now_ms}
    if now_ms >= hold.expires_at_ms:
        return Rejected(**fields, reasons=(Reason(check="expiry", message="Nobody confirmed it in time."),))
    reason = Reason(check="confirmation", message="It was confirmed." if confirmed else "It was denied.")
    return (Committed if confirmed else Rejected)(**fields, reasons=(reason,))


def _insert(db: sql.Connection, decision: Decision, owner: str) -> Decision:
    decision = decision.model_copy(update={"position": read_counter(db, "last") + 1})
    write_counter(db, "last", decision.position)
    row = decision.model_dump(include={"position", "idempotency_key", "verdict", "decided_at_ms"})
    hold = isinstance(decision, Held)
    open_until_ms = decision.expires_at_ms if hold else None
    db.execute(
        _decisions.insert().values(
            **row, owner=owner, is_hold=hold, open_until_ms=open_until_ms, body=decision.model_dump_json()
        )
    )
    return decision


def _latest(db: sql.Connection, key: str, owner: str | None) -> Decision:
    if not (decisions := _select(db, _row.idempotency_key == key, owner=owner)):
        raise AuricleError("unknown_final", "The log has no decision with this key.")
    return decisions[-1]


def _select(
    db: sql.Connection,
    *conditions: sql.ColumnElement[bool],
    limit: int | None = None,
    owner: str | None = None,
) -> list[Decision]:
    query = sql.select(_row.body).where(*conditions).order_by(_row.position).limit(limit)
    bodies = db.scalars(query if owner is None else query.where(_row.owner == owner))
    return [DECISION.validate_json(body) for body in bodies]
