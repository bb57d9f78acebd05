"""Takes an order for every amount that a caller names: `python examples/order_agent.py [URL] [ORDERS_DB]`.

It follows the commit log, so it works beside any client. A doubtful amount is read back and needs a yes.
An order and the log's position are saved in one transaction, so no reconnect or restart orders twice.
"""

import asyncio
import sqlite3
import sys
from contextlib import suppress

from auricle.client import AuricleError, CommitLog, events, irreversible

YES = ("yes", "yeah", "correct", "right", "是", "对", "好", "没错")
SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (idempotency_key TEXT PRIMARY KEY, amount TEXT);
CREATE TABLE IF NOT EXISTS questions (session_id TEXT PRIMARY KEY, idempotency_key TEXT);
CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, position INTEGER);
"""


def found(decision: events.Decision, kind: str) -> list[str]:
    return [entity.value for entity in decision.entities if entity.kind == kind]


@irreversible
def place_order(commit: events.Committed, db: sqlite3.Connection, amount: str) -> None:
    db.execute("INSERT OR IGNORE INTO orders VALUES (?, ?)", (commit.idempotency_key, amount))
    print(f"Ordered for {amount}.")


async def handle(decision: events.Decision, db: sqlite3.Connection, log: CommitLog) -> None:
    amounts, denies = found(decision, "amount"), bool(found(decision, "negation"))
    question = db.execute(
        "DELETE FROM questions WHERE session_id = ? RETURNING idempotency_key", (decision.session_id,)
    ).fetchone()
    if len(amounts) == 1 and not denies:
        if isinstance(decision, events.Committed):
            place_order(decision, db, amounts[0])
        else:
            db.execute("INSERT INTO questions VALUES (?, ?)", (decision.session_id, decision.idempotency_key))
            print(f"Did you say {amounts[0]}?")
    elif question:
        agrees = (
            isinstance(decision, events.Committed) and decision.text.lower().startswith(YES) and not denies
        )
        try:  # A confirmed hold comes back through the log as a commit.
            await (log.confirm if agrees else log.reject)(question[0])
        except AuricleError as error:
            if error.code != "not_held":
                raise
            agrees = False
        if not agrees:
            print("Please say the amount again.")


async def main(url: str = "http://127.0.0.1:8000", path: str = "orders.db") -> None:
    log, db = CommitLog(url), sqlite3.connect(path)
    db.executescript(SCHEMA)
    (position,) = db.execute("SELECT max(position) FROM progress").fetchone()
    async for decision in log.follow(position, verdicts=("commit", "confirm")):
        with db:
            await handle(decision, db, log)
            db.execute("REPLACE INTO progress VALUES (1, ?)", (decision.position,))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main(*sys.argv[1:]))
