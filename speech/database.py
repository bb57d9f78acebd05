"""The database under the commit log, the checkpoints and the audit log: SQLite or PostgreSQL alike."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sql
from sqlalchemy.event import listen
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from .errors import AuricleError
from .keys import DEFAULT_OWNER

FORMAT = 2
MIGRATIONS = {1: f"ALTER TABLE auricle_decisions ADD COLUMN owner TEXT NOT NULL DEFAULT '{DEFAULT_OWNER}'"}
_SQLITE_SETUP = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"

schema = sql.MetaData()
_counters = sql.Table(
    "auricle_counters",
    schema,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("value", sql.BigInteger, nullable=False),
)


class Database:
    """Has the tables of the modules that were imported before it was opened."""

    def __init__(self, url: str) -> None:
        with _explained():
            address = sql.make_url(url)
            if address.drivername in ("postgres", "postgresql"):
                address = address.set(drivername="postgresql+psycopg")
            self._engine = sql.create_engine(address, pool_pre_ping=True, hide_parameters=True)
            if self._engine.name == "sqlite":
                listen(self._engine, "connect", lambda raw, _: raw.executescript(_SQLITE_SETUP))
            schema.create_all(self._engine)
        if (found := self.counter("format", FORMAT)) > FORMAT:
            raise AuricleError(
                "bad_store", f"The commit log has format {found}, and this release reads {FORMAT}."
            )
        self.counter("last", 0)
        with self.writing() as db:
            for version in range(read_counter(db, "format"), FORMAT):
                db.execute(sql.text(MIGRATIONS[version]))
                write_counter(db, "format", version + 1)

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        with _explained(), self._engine.connect() as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        """Writers take turns on one row. With a sequence, a reader could pass a position not yet visible."""
        with _explained(), self._engine.begin() as db:
            write_counter(db, "last", _counters.c.value)
            yield db

    def counter(self, name: str, initial: int) -> int:
        """Its value, which is `initial` if it is new."""
        with _explained(), suppress(IntegrityError), self._engine.begin() as db:
            db.execute(_counters.insert().values(name=name, value=initial))
        with self.reading() as db:
            return read_counter(db, name)

    def set_counter(self, name: str, value: int) -> None:
        with _explained(), self._engine.begin() as db:
            write_counter(db, name, value)


def read_counter(db: sql.Connection, name: str) -> int:
    return db.execute(sql.select(_counters.c.value).where(_counters.c.name == name)).scalar_one()


def write_counter(db: sql.Connection, name: str, value: int | sql.ColumnElement[int]) -> None:
    db.execute(_counters.update().where(_counters.c.name == name).values(value=value))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise AuricleError("bad_store", "PostgreSQL needs Auricle's [postgres] extra.") from None
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        raise AuricleError("store_unavailable", f"The commit log cannot be used: {cause}", 2) from None
