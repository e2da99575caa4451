"""The difference between two models' scores on the same rows, with its paired 95% interval."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .estimates import Verdict
from .intervals import Influence, clustered_variance, student_factor
from .table import metric_named


@dataclass(frozen=True)
class Difference:
    """One model's score minus another's. Rows that are hard for both cancel out, so it is more precise than either."""

    metric: str
    value: float
    interval: tuple[float, float] | None
    """None where the rows cannot show their spread, as when all are of one group."""

    @classmethod
    def of(
        cls,
        metric: str,
        value: float,
        influences: tuple[Influence, Influence],
        clusters: NDArray[np.intp] | None,
        tries: float = 1.0,
    ) -> Difference:
        """Find the interval from both models' influences. `clusters` numbers the values, unless all are independent.

        If the first model was picked as the best of so many `tries` on these rows, the end that speaks against it gets
        Bonferroni's correction.
        """
        first, second = influences
        paired = Influence(first.values - second.values, min(first.max_rows, second.max_rows))
        variance, count = clustered_variance(paired, np.arange(len(paired.values)) if clusters is None else clusters)
        if count < 2:
            return cls(metric, value, None)
        lower_is_better = metric_named(metric).lower_is_better
        if not lower_is_better:
            # As Bonett and Price do, imagine one more row in each model's favour, or a few rows would seem decisive.
            variance += 2 / min(paired.max_rows, count) ** 2
        near, far = (student_factor(count - 1, 1 - 0.05 / number) * math.sqrt(variance) for number in (1, tries))
        return cls(metric, value, (value - near, value + far) if lower_is_better else (value - far, value + near))

    @property
    def verdict(self) -> Verdict:
        """How the first model compares with the second. They differ only if the interval leaves out 0."""
        if self.interval is None or self.interval[0] <= 0 <= self.interval[1]:
            return "indistinguishable"
        return "better" if metric_named(self.metric).is_better(self.value, 0) else "worse"
