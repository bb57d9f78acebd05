"""One JSON object a line, on stderr. What callers say and what they authenticate with never goes here."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Literal

Level = Literal["info", "warning", "error"]
logger = logging.getLogger("auricle")


def start_logging(level: Level) -> None:
    logger.setLevel(level.upper())
    logger.propagate = False
    logger.handlers = [logging.StreamHandler(sys.__stderr__)]  # Serve has redirected `sys.stderr`.


def log(level: Level, event: str, **fields: object) -> None:
    line = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "level": level, "event": event}
    logger.log(logging.getLevelNamesMapping()[level.upper()], json.dumps(line | fields, ensure_ascii=False))
