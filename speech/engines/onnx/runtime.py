"""Opens converted graphs."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession

from ..interface import EngineOptions
from ..streams import Pass

MOST_THREADS = 4

Tensors = dict[str, np.ndarray]


def open_graph(path: Path, threads: int) -> InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # It keeps a plan for each input shape, and few shapes recur.
    options.log_severity_level = 3  # Errors. It would warn of every optional input.
    return InferenceSession(path, options, ["CPUExecutionProvider"])


def run_graph(session: InferenceSession, outputs: list[str], inputs: Tensors) -> Tensors:
    return dict(zip(outputs, map(np.asarray, session.run(outputs, inputs)), strict=True))


class WideGraph[Item, Output]:
    """A graph that can also run on the cores of several workers.

    More threads finish sooner but waste a fifth of their time, so the scheduler lends only idle workers.
    """

    def __init__(
        self,
        path: Path,
        options: EngineOptions,
        run: Callable[[InferenceSession, list[Item]], Sequence[Output]],
    ) -> None:
        session = open_graph(path, options.threads)
        self.outputs = session.get_outputs()
        self._width = min(options.workers, max(MOST_THREADS // options.threads, 1))
        self._run = partial(run, session)
        self._run_wide = (
            partial(run, open_graph(path, self._width * options.threads)) if self._width > 1 else None
        )

    def run(self, item: Item, share: float = 1, kind: Hashable = None) -> Pass[Item, Output]:
        return Pass(self._run, item, share, kind, self._run_wide, self._width)
