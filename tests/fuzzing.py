"""Strategies that damage a valid input a little, which reaches further into a parser than noise does."""

import json
from copy import deepcopy
from functools import reduce
from operator import getitem

from hypothesis import strategies as st

NUMBERS = [0, -1, 0.5, 1e-320, 2**31, 2**63, 10**9, 10**400, -(10**400), 1e308, float("inf"), float("nan")]
TEXTS = ["", " ", "\0", "a\0b", "\ud800", "a\n", "../x", "中文", "1e999", "9" * 5_000]
NESTED = [reduce(lambda inner, _: [inner], range(depth), []) for depth in (0, 150, 400)]
values = st.sampled_from([*NUMBERS, *TEXTS, *NESTED, None, True, {}, {"\ud800": 1}, {"\0": 1}]) | st.one_of(
    st.integers(0, 100_000), st.floats(0, 1), st.text(max_size=8)
)


def as_json(document):
    """With NaN and lone surrogates, as Python's own encoder writes them."""
    return json.dumps(document).encode()


@st.composite
def damaged(draw, document):
    """With one or two of its values, at any depth, replaced or removed."""
    document = deepcopy(document)
    paths = draw(st.lists(st.sampled_from(list(_paths(document))), min_size=1, max_size=2, unique=True))
    for *parents, last in sorted(paths, reverse=True):  # So that no change moves the next one's place.
        holder = reduce(getitem, parents, document)
        if draw(st.integers(0, 7)) == 7:
            del holder[last]
        else:
            holder[last] = draw(values)
    return document


@st.composite
def spliced(draw, content):
    """With a stretch of its bytes replaced by others, or by none."""
    start = draw(st.integers(0, len(content)))
    end = draw(st.integers(start, start + 4) | st.just(len(content)))
    return content[:start] + draw(st.binary(max_size=4)) + content[end:]


def _paths(node):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (key,)
        yield from ((key, *path) for path in _paths(child))
