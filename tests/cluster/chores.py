"""A batch in a process of its own, whose items are files that say how to behave."""

import os
import sys
import time
from pathlib import Path

from auricle.cluster.batch import run_batch
from auricle.speech.settings import Settings


def chore(path, engine):
    with (path.parent / "started").open("a") as log:
        print(path.name, file=log)
    match path.read_text().split():
        case ["raise"]:
            raise KeyError("missing")
        case ["crash"]:
            os._exit(1)
        case ["hang"]:
            time.sleep(600)
        case ["remove", name]:
            (path.parent / name).unlink()
    return path.read_text().upper()


def main():
    address, *names = sys.argv[1:]
    batch = run_batch(
        chore, map(Path, names), Settings(), address=address, label="Chores", needs_engine=False
    )
    for path, outcome in batch:
        print(path, getattr(outcome, "code", outcome), flush=True)
