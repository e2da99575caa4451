"""The order in which an epoch takes the training rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph import random


def epoch_order(seed: int, epoch: int, count: int, classes: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Return an epoch's rows: each once or, given each row's class, as many with an equal number from each class."""
    order = random.permutation(seed, "order", count, epoch)
    if classes is None:
        return order
    sizes = np.bincount(classes)
    sizes = sizes[sizes > 0]
    turn, kind = np.divmod(np.arange(count), len(sizes))
    grouped = order[np.argsort(classes[order], kind="stable")]
    chosen = grouped[(np.cumsum(sizes) - sizes)[kind] + turn % sizes[kind]]
    return np.asarray(chosen[random.permutation(seed, "balanced order", count, epoch)])
