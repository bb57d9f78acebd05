"""Finding the user's own code."""

import sys
from pathlib import Path


def search_working_directory() -> None:
    """Makes modules there importable. It comes last, so that a stray file cannot replace a library."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
