"""The same work on many items, on this machine or on a Ray cluster."""

from collections.abc import Iterable, Iterator

from ...speech.errors import AuricleError
from ...speech.settings import Settings
from .local import run_on_threads
from .work import Item, Result, Work


def run_batch(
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
    """
    if not (items := list(items)):
        return
    if address is not None:
        raise AuricleError("bad_settings", "--address is not available yet.")
    yield from zip(items, run_on_threads(work, items, settings, label, needs_engine), strict=True)
