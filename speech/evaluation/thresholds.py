"""The search for the gate's thresholds at which its mistakes cost least."""

from collections.abc import Sequence

from ..events import EntityKind
from ..gate.policy import DEFAULT_ENTITIES, Policy
from .decisions import THRESHOLDS, Judged

WRONG_COMMIT_COST = 0.5
"""In needless holds, of a commit whose mistake is not critical. An agent usually understands it anyway."""
MIN_GAIN = 1.5  # So one hold more or less never moves a threshold.


def cost(judged: Sequence[Judged], policy: Policy, critical_cost: float) -> float:
    """In needless holds."""
    return sum(
        (critical_cost if each.is_critical else WRONG_COMMIT_COST * bool(each.mistakes))
        if each.commits_under(policy)
        else not each.mistakes
        for each in judged
    )


def search_thresholds(judged: Sequence[Judged], start: Policy, critical_cost: float) -> Policy:
    """It descends from `start`, one threshold at a time. A kind that is always confirmed stays so."""
    kinds: list[EntityKind | None] = [kind for kind in DEFAULT_ENTITIES if start.needs(kind) != "confirm"]
    kinds.insert(0, None)
    best, settled = start, None
    while best != settled:
        settled = best
        for kind in kinds:
            costs = [(cost(judged, each, critical_cost), each) for each in _neighbours(best, kind)]
            least, candidate = min(costs, key=lambda each: each[0])
            best = candidate if least <= costs[0][0] - MIN_GAIN else best
    return best


def _neighbours(policy: Policy, kind: EntityKind | None) -> list[Policy]:
    """The policy itself, and then the nearest first, which so win ties. None is the whole final."""
    now = float(policy.needs(kind) if kind else policy.confirm_below)
    return [
        policy.model_copy(
            update={"entities": policy.entities | {kind: value}} if kind else {"confirm_below": value}
        )
        for value in sorted({now, *THRESHOLDS}, key=lambda value: abs(value - now))
    ]
