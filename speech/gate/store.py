"""The commit log on disk: every decision, in one order, through one code path for SQLite and PostgreSQL."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql
from sqlalchemy.event import listen
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from ..errors import AuricleError
from ..events import DECISION, Committed, Decision, Held, Reason, Rejected

FORMAT = 1
_schema = sql.MetaData()
_counters = sql.Table(
    "auricle_counters",
    _schema,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("value", sql.BigInteger, nullable=False),
)
_decisions = sql.Table(
    "auricle_decisions",
    _schema,
    sql.Column("position", sql.BigInteger, primary_key=True, autoincrement=False),
    sql.Column("idempotency_key", sql.Text, nullable=False),
    sql.Column("is_hold", sql.Boolean, nullable=False),
    sql.Column("verdict", sql.Text, nullable=False),
    sql.Column("decided_at_ms", sql.BigInteger, nullable=False, index=True),
    sql.Column("open_until_ms", sql.BigInteger, index=True),  # Set while a hold waits.
    sql.Column("body", sql.Text, nullable=False),
    sql.UniqueConstraint("idempotency_key", "is_hold"),  # At most one hold and one outcome.
)
_row = _decisions.c


@dataclass(frozen=True)
class Page:
    decisions: list[Decision]
    position: int
    """To read after next time."""


class CommitStore:
    def __init__(self, url: str) -> None:
        with _explained():
            address = sql.make_url(url)
            if address.drivername in ("postgres", "postgresql"):
                address = address.set(drivername="postgresql+psycopg")
            self._engine = sql.create_engine(address, pool_pre_ping=True, hide_parameters=True)
            if self._engine.name == "sqlite":
                listen(self._engine, "connect", lambda raw, _: raw.executescript(_SQLITE_SETUP))
            _schema.create_all(self._engine)
        found = self.counter("format", FORMAT)
        if found != FORMAT:
            raise AuricleError(
                "bad_store", f"The commit log has format {found}, and this release reads {FORMAT}."
            )
        self.counter("last", 0)
        self.counter("pruned", 0)

    def append(self, decision: Decision) -> Decision:
        """The decision with its position. If its key has one already, that one is returned instead."""
        with self._writing() as db:
            return next(iter(_of_key(db, decision.idempotency_key)), None) or _insert(db, decision)

    def resolve(self, key: str, *, confirmed: bool, now_ms: int) -> Decision:
        """Ends a hold, once. Whoever comes later gets the outcome of whoever came first."""
        with self._writing() as db:
            *_, latest = _of_key(db, key, required=True)
            if not isinstance(latest, Held):
                return latest
            db.execute(_decisions.update().where(_row.idempotency_key == key).values(open_until_ms=None))
            return _insert(db, _outcome(latest, confirmed, now_ms))

    def latest(self, key: str) -> Decision:
        with _explained(), self._engine.connect() as db:
            return _of_key(db, key, required=True)[-1]

    def holds(self, *, due_by_ms: float = 2**62, limit: int = 1_000) -> list[Decision]:
        """Those that wait, and expire by the time given."""
        with _explained(), self._engine.connect() as db:
            return _select(db, _row.open_until_ms <= int(due_by_ms), limit=limit)

    def read(self, after: int | None, verdicts: Collection[str], limit: int) -> Page:
        """None starts at the oldest decision kept."""
        with _explained(), self._engine.connect() as db:
            last = _counter(db, "last")
            wanted = (_row.position > (after or 0), _row.position <= last, _row.verdict.in_(verdicts))
            decisions = _select(db, *wanted, limit=limit)
            if after is not None and after < (pruned := _counter(db, "pruned")):
                raise AuricleError("cursor_expired", f"Decisions up to position {pruned} are past retention.")
        if after is not None and after > last:
            raise AuricleError(
                "bad_cursor", f"The log ends at position {last}. Is this another log's cursor?"
            )
        return Page(decisions, decisions[-1].position if len(decisions) == limit else last)

    def prune(self, before_ms: int, keep: int) -> None:
        """Removes the oldest decisions, but none from a waiting hold on."""
        with self._writing() as db:
            aged = db.scalar(sql.select(sql.func.max(_row.position)).where(_row.decided_at_ms < before_ms))
            waiting = db.scalar(
                sql.select(sql.func.min(_row.position)).where(_row.open_until_ms.is_not(None))
            )
            through = max(aged or 0, _counter(db, "last") - keep)
            through = min(through, waiting - 1) if waiting else through
            if through > _counter(db, "pruned"):
                db.execute(_decisions.delete().where(_row.position <= through))
                _set_counter(db, "pruned", through)

    def counter(self, name: str, initial: int) -> int:
        """Its value, which is `initial` if it is new."""
        with _explained():
            with suppress(IntegrityError), self._engine.begin() as db:
                db.execute(_counters.insert().values(name=name, value=initial))
            with self._engine.connect() as db:
                return _counter(db, name)

    def set_counter(self, name: str, value: int) -> None:
        with _explained(), self._engine.begin() as db:
            _set_counter(db, name, value)

    @contextmanager
    def _writing(self) -> Iterator[sql.Connection]:
        """Writers take turns on one row. With a sequence, a reader could pass a position not yet visible."""
        with _explained(), self._engine.begin() as db:
            _set_counter(db, "last", _counters.c.value)
            yield db


_SQLITE_SETUP = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"


def _outcome(hold: Held, confirmed: bool, now_ms: int) -> Decision:
    fields: dict[str, Any] = hold.model_dump(exclude={"type", "verdict", "reasons", "expires_at_ms"}) | {
        "decided_at_ms": now_ms
    }
    if now_ms >= hold.expires_at_ms:
        return Rejected(**fields, reasons=(Reason(check="expiry", message="Nobody confirmed it in time."),))
    reason = Reason(check="confirmation", message="It was confirmed." if confirmed else "It was denied.")
    return (Committed if confirmed else Rejected)(**fields, reasons=(reason,))


def _insert(db: sql.Connection, decision: Decision) -> Decision:
    decision = decision.model_copy(update={"position": _counter(db, "last") + 1})
    _set_counter(db, "last", decision.position)
    row = decision.model_dump(include={"position", "idempotency_key", "verdict", "decided_at_ms"})
    hold = isinstance(decision, Held)
    open_until_ms = decision.expires_at_ms if hold else None
    db.execute(
        _decisions.insert().values(
            **row, is_hold=hold, open_until_ms=open_until_ms, body=decision.model_dump_json()
        )
    )
    return decision


def _of_key(db: sql.Connection, key: str, *, required: bool = False) -> list[Decision]:
    if not (decisions := _select(db, _row.idempotency_key == key)) and required:
        raise AuricleError("unknown_final", "The log has no decision with this key.")
    return decisions


def _select(
    db: sql.Connection, *conditions: sql.ColumnElement[bool], limit: int | None = None
) -> list[Decision]:
    query = sql.select(_row.body).where(*conditions).order_by(_row.position).limit(limit)
    return [DECISION.validate_json(body) for body in db.scalars(query)]


def _counter(db: sql.Connection, name: str) -> int:
    return db.execute(sql.select(_counters.c.value).where(_counters.c.name == name)).scalar_one()


def _set_counter(db: sql.Connection, name: str, value: int | sql.ColumnElement[int]) -> None:
    db.execute(_counters.update().where(_counters.c.name == name).values(value=value))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise AuricleError("bad_store", "PostgreSQL needs Auricle's [postgres] extra.") from None
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        raise AuricleError("store_unavailable", f"The commit log cannot be used: {cause}") from None
