"""Starting Ray, and running the application on it."""

import os

from .environment import NO_TELEMETRY

os.environ.update(NO_TELEMETRY | dict(os.environ))  # Before the libraries that read them are imported.
