"""A batch on a Ray cluster, which resumes where an earlier run of it stopped."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from importlib.util import find_spec

from ...speech.errors import AuricleError
from ...speech.settings import Settings
from ...speech.terminal import progress_bar, stderr
from ..connection import connect
from .checkpoint import open_checkpoint
from .parcel import Parcel, digest
from .work import Work


def run_on_cluster[Item, Result](
    work: Work[Item, Result],
    items: Sequence[Item],
    settings: Settings,
    label: str,
    needs_engine: bool,
    address: str,
) -> Iterator[Result | AuricleError]:
    if not (find_spec("pandas") and find_spec("pyarrow")):
        raise AuricleError(
            "bad_settings", "--address needs Ray Data: install Auricle with its [batch] extra."
        )
    connect(address)
    from .pool import engine_settings, run_on_pool  # Ray reads its variables when it is imported.

    engine = engine_settings(settings) if needs_engine else None
    job, parcels = Parcel.of(work), [Parcel.of(item) for item in items]
    keys = [parcel.version() for parcel in parcels]
    batch = digest((version("auricle"), job.version(), engine, [parcel.name for parcel in parcels]))
    with open_checkpoint(settings, batch) as kept, progress_bar(label, total := len(set(keys))) as show:
        left = {key: parcel for key, parcel in zip(keys, parcels, strict=True) if key not in kept}
        if (done := total - len(left)) > 0:
            stderr.print(f"Resuming: {done} of {total} are already done.")
        show(done)
        errors: dict[str, AuricleError] = {}  # Not kept, so that the next run tries them again.
        with closing(run_on_pool(job, left, engine, settings.workers)) as outcomes:
            for wanted in keys:
                while wanted not in errors and wanted not in kept:
                    key, outcome = next(outcomes)
                    if isinstance(outcome, AuricleError):
                        errors[key] = outcome
                    else:
                        kept.save(key, outcome)
                    show(done := done + 1)
                    if not stderr.is_terminal and 20 * done // total > 20 * (done - 1) // total:
                        stderr.print(f"{label}: {done} of {total}")  # A job's log cannot show a bar.
                yield errors.get(wanted) or kept.load(wanted)
