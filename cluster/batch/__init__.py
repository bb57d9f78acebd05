"""The same work on many items, on this machine or on a Ray cluster."""

from collections.abc import Iterable, Iterator

from ...speech.errors import AuricleError
from ...speech.settings import Settings
from .local import run_on_threads
from .remote import run_on_cluster
from .work import Work


def run_batch[Item, Result](
    work: Work[Item, Result],
    items: Iterable[Item],
    settings: Settings,
    *,
    address: str | None,
    label: str,
    needs_engine: bool = True,
) -> Iterator[tuple[Item, Result | AuricleError]]:
    """Each item with what `work(item, engine)` returned or why it failed, in the order of `items`.

    The work, the items and the results must be picklable. Name an item's files by `Path`s, at any depth
    in it: a cluster gets those made absolute, and does an item again if one of them has changed.
    Read the iterator to its end: until then, a cluster's results are kept for resuming.
    """
    if not (items := list(items)):
        return
    if address is None:
        outcomes = run_on_threads(work, items, settings, label, needs_engine)
    else:
        outcomes = run_on_cluster(work, items, settings, label, needs_engine, address)
    yield from zip(items, outcomes, strict=True)
