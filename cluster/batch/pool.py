"""A pool of workers on a Ray cluster, fed by Ray Data."""

import logging
import pickle
import warnings
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import ray
import ray.data
from ray.exceptions import RayError

from ...speech.errors import AuricleError
from ...speech.settings import Settings
from ...speech.terminal import stderr
from .parcel import Parcel
from .worker import Worker

MAX_BLOCKS = 10_000  # Each costs the driver time and memory. Beyond this, items share blocks.


def engine_settings(settings: Settings) -> dict[str, Any]:
    """All that a worker needs to load the engine. Keys and other secrets stay here."""
    may_use_gpus = settings.device == "auto" and settings.engine != "onnx"
    on_gpus = settings.device == "cuda" or (may_use_gpus and "GPU" in ray.cluster_resources())
    chosen = {"engine": settings.engine, "device": "cuda" if on_gpus else "cpu"}
    for name in ("model", "smart_turn"):
        value = getattr(settings, name)
        is_path = value and Path(value).expanduser().exists()
        chosen[name] = str(Path(value).expanduser().resolve()) if is_path else value
    own_cache = settings.model_dump(include={"cache_dir"}, exclude_unset=True)
    return chosen | own_cache | {"workers": 1, "threads": settings.threads or 1}


def run_on_pool(
    work: Parcel, items: Mapping[str, Parcel], engine: dict[str, Any] | None, max_workers: int | None
) -> Generator[tuple[str, bytes | AuricleError]]:
    """Each item's key with its pickled result or its error, as soon as it is ready.

    Ray would retry an item that kills its worker without end, so the retrying is done here. A death takes
    the item's neighbours with it: only one that dies in a round of its own is to blame.
    """
    left = dict(items)

    def run(keys: list[str]) -> Iterator[tuple[str, bytes | AuricleError]]:
        for row in _answers(work, {key: left[key] for key in keys}, engine, max_workers):
            if row["status"] == "fatal":
                raise pickle.loads(row["outcome"])
            del left[row["key"]]
            yield row["key"], row["outcome"] if row["status"] == "done" else pickle.loads(row["outcome"])

    while before := len(left):
        yield from run(list(left))
        if len(left) in (1, before):
            break
    for key in list(left):
        yield from run([key])
        if key in left:
            yield (
                key,
                AuricleError("worker_died", "Its worker keeps dying, from a crash or a lack of memory."),
            )


def _answers(
    work: Parcel, items: Mapping[str, Parcel], engine: dict[str, Any] | None, most: int | None
) -> Iterator[dict[str, Any]]:
    """The workers' rows, without those that a dead worker held."""
    on_gpus = engine is not None and engine["device"] == "cuda"
    resource, amount = ("GPU", 1) if on_gpus else ("CPU", engine["threads"] if engine else 1)
    if not (room := int(ray.cluster_resources().get(resource, 0) // amount)):
        stderr.print(f"Waiting for the cluster to gain {amount} {resource}.")
    most = min(len(items), most or len(items))
    size = max(min(room, most), 1)
    # A queue hides the driver's delays between short items, but would spread a few long ones unevenly.
    queue = min(max(len(items) // (8 * size), 1), 8)
    rows = [{"key": key, "item": pickle.dumps(item)} for key, item in items.items()]
    _configure_ray_data()
    try:
        answers: Any = ray.data.from_items(rows, override_num_blocks=min(len(rows), MAX_BLOCKS)).map(
            Worker,  # pyright: ignore[reportArgumentType]
            fn_constructor_args=(work, engine),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, initial_size=size, max_size=most, max_tasks_in_flight_per_actor=queue
            ),
            num_cpus=0 if on_gpus else amount,
            num_gpus=amount if on_gpus else 0,
            max_restarts=0,  # Ray Data starts another actor in place of a dead one.
        )
        for block in answers.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from block.to_pylist()
    except RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise AuricleError("cluster_failed", f"The cluster could not do the work: {cause}") from None


def _configure_ray_data() -> None:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_errored_blocks = -1
    context.execution_no_progress_timeout_s = -1  # One long recording can take hours.
    context.max_consecutive_actor_init_deaths = 3  # A node may be lost while it loads the model.
    context.autoscaling_config.actor_pool_util_upscaling_threshold = 1  # The default needs a queue.
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # max_restarts has no other form.
