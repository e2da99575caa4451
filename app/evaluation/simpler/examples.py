"""What a simpler model learns from, and which of the training rows choose its settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.runtime.samples import Samples

Predictor = Callable[[Any], NDArray[Any]]
"""Takes rows of features, and gives a row of probabilities or numbers for each."""

_TUNING_SHARE, _MIN_TUNING_ROWS, _MAX_TUNING_ROWS = 0.2, 10, 10_000


@dataclass(frozen=True)
class Examples:
    """Training rows as scikit-learn takes them."""

    x: Any
    """The features, as a dense array or a sparse matrix."""
    y: NDArray[Any]
    weights: NDArray[Any]
    tuning: NDArray[np.bool_]
    """The rows on which settings are chosen, by a model that is fitted to the others."""

    def only(self, rows: NDArray[np.bool_]) -> Examples:
        """Return the rows that a mask chooses."""
        return Examples(self.x[rows], self.y[rows], self.weights[rows], self.tuning[rows])

    def split(self) -> tuple[Examples, Examples] | None:
        """Return the rows to fit and the rows to choose settings on, or None if there are too few for that."""
        if min(self.tuning.sum(), (~self.tuning).sum()) < _MIN_TUNING_ROWS:
            return None
        return self.only(~self.tuning), self.only(self.tuning)

    def with_all_classes_fitted(self) -> Examples:
        """Keep a class out of the tuning rows if no other row has it, since it could not be learned."""
        return replace(self, tuning=self.tuning & np.isin(self.y, self.y[~self.tuning]))


def latest_rows(times: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the rows to choose settings on, of data that is split by time."""
    return np.asarray(times > np.nanquantile(times, 1 - _tuning_share(len(times))))


def tuning_rows(samples: Samples) -> NDArray[np.bool_]:
    """Mark the training rows to choose settings on. They are held out as validation is: by time, or in whole groups."""
    if samples.times is not None:
        return latest_rows(samples.times)
    groups = np.arange(len(samples)) if samples.groups is None else np.unique(samples.groups, return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(groups.max() + 1)
    return np.asarray(order[groups] < _tuning_share(len(samples)) * len(order))


def _tuning_share(rows: int) -> float:
    return min(_TUNING_SHARE, _MAX_TUNING_ROWS / rows)
