"""Checkpoints in the database, each in one transaction with its turn's decision."""

import sqlalchemy as sql
from pydantic import TypeAdapter

from ..database import Database, schema
from ..errors import AuricleError
from ..events import Decision, Final, TerminalEvent
from ..gate.store import append_decision, decisions_of
from .checkpoint import Checkpoint, Recover, Store
from .ticket import Ticket

KEPT_EVENTS = 4_096
RECHECKED_ENDINGS = 16  # A client that has a final may still lack its decision.
EPOCHS_PER_PROCESS = 100_000  # A process may have begun epochs that never reached the store.
_ENDING: TypeAdapter[TerminalEvent] = TypeAdapter(TerminalEvent)
_sessions = sql.Table(
    "auricle_sessions",
    schema,
    sql.Column("session_id", sql.Text, primary_key=True),
    sql.Column("recoveries", sql.Integer, nullable=False),
    sql.Column("saved_at_ms", sql.BigInteger, nullable=False),
    sql.Column("ticket", sql.Text, nullable=False),
    sql.Column("checkpoint", sql.Text, nullable=False),
)
_endings = sql.Table(
    "auricle_endings",
    schema,
    sql.Column("number", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
    sql.Column("session_id", sql.Text, nullable=False, index=True),
    sql.Column("cursor", sql.BigInteger, nullable=False),
    sql.Column("body", sql.Text, nullable=False),
)
_session, _ending = _sessions.c, _endings.c


class SessionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, ticket: Ticket, store: Store, now_ms: int) -> Decision | None:
        """Returns the decision as the log has it. Saving the same again changes nothing."""
        session_id, row = ticket.session_id, _session.session_id == ticket.session_id
        latest = {"saved_at_ms": now_ms, "checkpoint": store.checkpoint.model_dump_json()}
        with self._database.writing() as db:
            if not db.execute(
                _sessions.update().where(row, _session.recoveries == ticket.recoveries), latest
            ).rowcount:
                if db.scalar(sql.select(_session.recoveries).where(row)) is not None:
                    raise AuricleError("fenced", "Another process has taken the session over.")
                first = {"session_id": session_id, "recoveries": ticket.recoveries}
                db.execute(_sessions.insert(), latest | first | {"ticket": ticket.model_dump_json()})
            if ending := store.ending:
                body = ending.model_dump_json()
                stale = (_ending.cursor < ending.cursor - KEPT_EVENTS) | (_ending.body == body)
                db.execute(_endings.delete().where(_ending.session_id == session_id, stale))
                db.execute(
                    _endings.insert(), {"session_id": session_id, "cursor": ending.cursor, "body": body}
                )
            return store.decision and append_decision(db, store.decision, ticket.owner)

    def find(self, session_id: str) -> Ticket | None:
        if "\0" in session_id:  # PostgreSQL would fail, as if it were down.
            return None
        with self._database.reading() as db:
            ticket = db.scalar(sql.select(_session.ticket).where(_session.session_id == session_id))
        return Ticket.model_validate_json(ticket) if ticket else None

    def claim(self, session_id: str, cursor: int, now_ms: int) -> tuple[Ticket, Recover]:
        """Shuts out the process that had the session, and gives what the next one starts from."""
        row = _session.session_id == session_id
        with self._database.writing() as db:
            if (found := db.execute(_sessions.select().where(row)).one_or_none()) is None:
                raise AuricleError("unknown_session", "The session has expired.")
            recoveries = found.recoveries + 1
            db.execute(_sessions.update().where(row), {"recoveries": recoveries, "saved_at_ms": now_ms})
            endings = db.execute(
                _endings.select().where(_ending.session_id == session_id).order_by(_ending.number)
            ).all()
            seen = sum(each.cursor <= cursor for each in endings)
            missed: list[TerminalEvent | Decision] = []
            for index, each in enumerate(endings):
                if not (is_missed := each.cursor > cursor) and index < seen - RECHECKED_ENDINGS:
                    continue
                ending = _ENDING.validate_json(each.body)
                if (
                    is_missed
                ):  # It gets a new cursor, after `session.recovered`, by which the next claim goes.
                    missed.append(ending)
                    renumbered = _endings.update().where(_ending.number == each.number)
                    db.execute(renumbered, {"cursor": cursor + 1 + len(missed)})
                missed += decisions_of(db, ending.idempotency_key) if isinstance(ending, Final) else []
        ticket = Ticket.model_validate_json(found.ticket).model_copy(update={"recoveries": recoveries})
        checkpoint = Checkpoint.model_validate_json(found.checkpoint)
        last_epoch = max(checkpoint.epoch, recoveries * EPOCHS_PER_PROCESS - 1)
        return ticket, Recover(checkpoint.model_copy(update={"epoch": last_epoch}), cursor, tuple(missed))

    def forget(self, ticket: Ticket) -> None:
        self._remove((_session.session_id == ticket.session_id) & (_session.recoveries == ticket.recoveries))

    def prune(self, before_ms: int) -> None:
        """For sessions whose process died, and which nobody resumed."""
        self._remove(_session.saved_at_ms < before_ms)

    def _remove(self, condition: sql.ColumnElement[bool]) -> None:
        with self._database.writing() as db:
            db.execute(
                _endings.delete().where(
                    _ending.session_id.in_(sql.select(_session.session_id).where(condition))
                )
            )
            db.execute(_sessions.delete().where(condition))
