"""The losses of a network, as the training loop reports and scores them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .metrics.table import Metrics

UNSEEN = ":unseen"
"""A batch may have `INPUT:unseen` beside an input of classes. It is true where the real class is one that the network
has no score for, and another stands in for it. Beside several labels a row, it marks the rows that have
such a label too."""

Outputs = Mapping[str, NDArray[Any]]
"""A network's outputs on some rows, by name."""


@dataclass(frozen=True)
class Head:
    """A loss to report. The network has the output `NAME:loss`.

    A loss that compares with the data's target is a subclass, `nodes.runtime.tasks.task.Task`, which has more scores.
    """

    name: str
    weight: float = 1.0
    """The factor with which it enters the total loss."""
    falls: bool = True
    """Whether a lower loss is better. If not, it is left out of the total that is reported."""

    @property
    def headline(self) -> str:
        """The name of the metric that says the most about its predictions."""
        return "loss"

    @property
    def checkpoint_metric(self) -> str | None:
        """The metric that picks the best weights, with ties going to the lower loss. None leaves it to the loss."""
        return None

    def scores(self, outputs: Outputs, *, baseline: bool, clusters: NDArray[np.intp] | None) -> Metrics:
        """Compute its metrics other than the loss.

        With `baseline`, they include the baseline's and an estimate of the headline. `clusters` has a number for each
        row, which rows that depend on each other share.
        """
        return {}
