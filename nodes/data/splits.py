"""Carving validation rows out of the training data."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.graph import draws
from .steps import indices


def split_rows(
    count: int, share: float, seed: int, labels: NDArray[Any] | None = None
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Training and validation rows. With labels, each class gives its share and keeps a row for training."""
    order = draws.permutation(seed, "split", count)
    groups = np.zeros(count, np.int32) if labels is None else indices(labels, sorted(set(labels)))
    members = np.split(order[np.argsort(groups[order], kind="stable")], np.cumsum(np.bincount(groups))[:-1])
    quotas = [min(round(len(rows) * share), len(rows) - 1) for rows in members]
    if not any(quotas):
        largest = max(range(len(members)), key=lambda group: len(members[group]))
        if len(members[largest]) < 2:
            raise GradwireError(
                f"The data has too few rows ({count}) to set any aside for validation. "
                + ("Add more rows." if labels is None else "At least one class needs two rows.")
            )
        quotas[largest] = 1
    held = np.zeros(count, bool)
    for rows, quota in zip(members, quotas, strict=True):
        held[rows[:quota]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)
