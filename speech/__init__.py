"""The speech library: everything that needs neither Ray nor HTTP."""

import os

NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "ORT_DISABLE_TELEMETRY": "1",  # Or each process that loads onnxruntime reports to Microsoft.
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
os.environ.update(NO_TELEMETRY | dict(os.environ))  # Before the libraries that read them are imported.
