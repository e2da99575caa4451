"""Whether a run was still improving when it ended, so that more epochs would help."""

from __future__ import annotations

import numpy as np

from ....engine.metrics.table import Metrics, metric_named
from ..history import History

_LATE = 0.6
"""The share of the run after which the gain is measured. A schedule that decays flattens the very end of any curve."""
_VERY_LATE = 0.85
"""The lowest loss must come after this share."""
_MIN_GAIN, _MIN_GAIN_OF_BASELINE = 0.02, 0.002
"""The fall of the loss that counts, as shares of the loss itself and of the baseline's. It must reach both."""


def is_still_improving(history: History, since: int, best: Metrics) -> bool:
    """Judge the validation loss from the step `since` to the end. `best` are the scores of the best weights.

    A run that has overfitted has its lowest loss early, and one that has converged gains little late.
    """
    curve = history.validation["loss"]
    steps, losses = curve.steps[curve.steps >= since], curve.values[curve.steps >= since]
    if len(steps) < 2 or _is_perfect(best):
        return False
    progress = (steps - since) / (steps[-1] - since)
    earlier = losses[: max(int(np.sum(progress <= _LATE)), 1)].min()
    needed = max(_MIN_GAIN * abs(earlier), _MIN_GAIN_OF_BASELINE * (best.get("baseline", {}).get("loss") or 0))
    return bool(progress[losses.argmin()] >= _VERY_LATE and earlier - losses.min() > needed)


def _is_perfect(scores: Metrics) -> bool:
    """With every answer right, the loss goes on falling only as the network grows surer."""
    estimate = scores.get("estimate")
    return bool(estimate and estimate["score"] == 1 and not metric_named(estimate["metric"]).lower_is_better)
