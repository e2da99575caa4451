"""Carving validation rows out of the training data."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ....engine.graph import random


def _filling(sizes: NDArray[np.intp], quota: int) -> NDArray[np.intp]:
    """The places of the first units that together have `quota` rows, or as near as later single rows bring it."""
    count = int(np.searchsorted(np.cumsum(sizes), quota, side="right"))
    singles = count + np.flatnonzero(sizes[count:] == 1)
    return np.append(np.arange(count), singles[: quota - sizes[:count].sum()])


def stratified(
    count: int,
    share: float,
    seed: int,
    classes: NDArray[Any] | None = None,
    *,
    sizes: NDArray[np.intp] | None = None,
    at_least_one: bool = True,
) -> NDArray[np.bool_]:
    """Mark the units that are held out. A unit is a row, or has as many as `sizes` says.

    With class indices, each class gives its fraction of the rows and keeps a unit for training.
    """
    order = random.permutation(seed, "split", count)
    sizes = np.ones(count, np.intp) if sizes is None else sizes
    groups = np.zeros(count, np.uint8) if classes is None else classes.astype(np.min_scalar_type(classes.max()))
    members = np.split(order[np.argsort(groups[order], kind="stable")], np.cumsum(np.bincount(groups))[:-1])
    held = np.zeros(count, bool)
    for units in members:
        held[units[_filling(sizes[units[:-1]], round(int(sizes[units].sum()) * share))]] = True
    if at_least_one and not held.any():
        largest = sorted(members, key=lambda units: -len(units))
        if len(largest[0]) < 2:
            raise GradwireError(
                f"The data has too few rows ({count}) to set any aside for validation. "
                + ("Add more rows." if classes is None else "At least one class needs two rows.")
            )
        for units in largest[: max(1, round(count * share))]:
            held[units[:1]] = len(units) > 1
    return held


def fold(
    count: int,
    folds: int,
    place: int,
    seed: int,
    classes: NDArray[Any] | None = None,
    groups: NDArray[Any] | None = None,
) -> NDArray[np.bool_]:
    """Mark the rows of the fold at `place`. Folds are stratified by class, or made of whole groups."""
    members = np.arange(count) if groups is None else np.unique(groups, return_inverse=True)[1]
    if (units := int(members.max(initial=-1)) + 1) < folds:
        what = "rows" if groups is None else "groups"
        raise GradwireError(f"The data has only {units} {what}, too few for {folds} folds. Use fewer folds.")
    order, parts = random.permutation(seed, "folds", units), np.empty(units, np.intp)
    if classes is not None and groups is None:
        order = order[np.argsort(classes[order], kind="stable")]
    parts[order] = np.arange(units) % folds
    return np.asarray(parts[members] == place)


def _last(ranks: NDArray[Any], share: float, what: str) -> NDArray[np.bool_]:
    """The rows of the highest ranks, as near to the share as whole ranks allow."""
    sizes = np.bincount(ranks)
    if len(sizes) < 2:
        raise GradwireError(
            f"All rows have the same {what}, so none can be held out for validation. Choose another column."
        )
    return np.asarray(ranks > np.argmin(np.abs(np.cumsum(sizes)[:-1] - (1 - share) * len(ranks))))


def grouped(groups: NDArray[Any], share: float, seed: int) -> NDArray[np.bool_]:
    """Mark about a fraction of the rows, in whole groups that are drawn at random."""
    names, places = np.unique(groups, return_inverse=True)
    return _last(random.permutation(seed, "groups", len(names))[places], share, "group")


def _time_ranks(times: NDArray[Any], groups: NDArray[Any] | None) -> NDArray[np.intp]:
    """Rows of equal time have one rank, and a group goes by its first. Rows with no time count as the earliest."""
    ranks = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1]
    if groups is not None:
        places, firsts = np.unique(groups, return_inverse=True)[1], np.full(len(ranks), len(ranks))
        np.minimum.at(firsts, places, ranks)
        ranks = np.unique(firsts[places], return_inverse=True)[1]
    return ranks


def latest(times: NDArray[Any], share: float, groups: NDArray[Any] | None = None) -> NDArray[np.bool_]:
    """Mark about a fraction of the rows, those that come last in time."""
    return _last(_time_ranks(times, groups), share, "time" if groups is None else "first time in their group")


def periods(times: NDArray[Any], count: int, groups: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Give each row its place among `count` consecutive periods with about equally many rows."""
    ranks = _time_ranks(times, groups)
    sizes = np.bincount(ranks)
    of_rank = (np.cumsum(sizes) - sizes) * count // len(ranks)
    if len(np.unique(of_rank)) < count:
        raise GradwireError(f"The data has too few different times for {count - 1} folds. Use fewer folds.")
    return np.asarray(of_rank[ranks])
