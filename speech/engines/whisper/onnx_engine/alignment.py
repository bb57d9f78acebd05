"""Token times from the cross-attention that decoding computed anyway."""

import numpy as np

FAINT = 0.003
"""Attention this weak is not scaled up, or speech that the text leaves out would draw the words to it."""


def boundaries(attention: np.ndarray) -> list[int]:
    """Where each token starts on the likeliest forward path through [tokens, heads, positions]."""
    attention = attention / (attention.sum(axis=2, keepdims=True) + 1e-9)
    attention = (attention - attention.mean(axis=0)) / (attention.std(axis=0) + FAINT)
    # Dynamic time warping a row at a time: with running sums, the best entry to a row is a running maximum.
    sums = np.pad(attention.mean(axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    best, entries = sums[0], []
    for row in sums[1:]:
        entries.append(best - row)
        best = np.maximum.accumulate(entries[-1]) + row
    starts = [attention.shape[2]]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]
