"""Opens a converted graph."""

from pathlib import Path

import onnxruntime
from onnxruntime import InferenceSession


def open_graph(path: Path, threads: int) -> InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # It keeps a plan for each input shape, and few shapes recur.
    options.log_severity_level = 3  # Errors. It would warn of every optional input.
    return InferenceSession(path, options, ["CPUExecutionProvider"])
