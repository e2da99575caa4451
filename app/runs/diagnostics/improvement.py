"""Whether a run was still improving when it ended, so that more epochs would help."""

from __future__ import annotations

import math

import numpy as np

from ....engine.metrics.table import Metrics, metric_named
from ....engine.training.recipe import Recipe
from ..history import History

_LATE = 0.6
"""The share of the run after which the gain is measured. A schedule that decays flattens the very end of any curve."""
_MAX_SETBACK = 0.25
"""The share of that gain which the loss may have given back by the end."""
_MIN_GAIN, _GAINS_OF_BASELINE = 0.02, (0.002, 0.005)
"""The fall that counts is this share of the loss, kept between these shares of the baseline's loss."""


def is_still_improving(history: History, since: int, best: Metrics) -> bool:
    """Judge the validation loss from the step `since` to the end. `best` are the scores of the best weights.

    A run that has converged gains little late, and one that overfits ends well above its lowest loss.
    """
    curve = history.validation["loss"]
    steps, losses = curve.steps[curve.steps >= since], curve.values[curve.steps >= since]
    if len(steps) < 2 or _is_perfect(best):
        return False
    progress = (steps - since) / (steps[-1] - since)
    earlier = losses[: max(int(np.sum(progress <= _LATE)), 1)].min()
    needed = _MIN_GAIN * abs(earlier)
    if baseline := best.get("baseline", {}).get("loss"):
        needed = np.clip(needed, *(share * baseline for share in _GAINS_OF_BASELINE))
    gain, setback = earlier - losses.min(), losses[-1] - losses.min()
    return bool(gain > needed and setback < _MAX_SETBACK * gain)


def settings_to_go_on(recipe: Recipe) -> dict[str, int]:
    """Return the changes with which a finished run trains for as long again, by `training.SETTING`.

    Of stages in sequence only the last goes on, and its steps may be far slower, so its own length is added.

    A schedule that has run out then raises the rate again. The loss rises with it at first, and early stopping would
    end the run before it has gained anything.
    """
    share = 1.0 if recipe.in_turn else recipe.stages[-1].share / sum(stage.share for stage in recipe.stages)
    settings = {"training.epochs": recipe.epochs + math.ceil(round(share * recipe.epochs, 6))}
    if recipe.patience and recipe.schedule != "constant":
        settings["training.patience"] = 0
    return settings


def _is_perfect(scores: Metrics) -> bool:
    """With every answer right, the loss goes on falling only as the network grows surer."""
    estimate = scores.get("estimate")
    return bool(estimate and estimate["score"] == 1 and not metric_named(estimate["metric"]).lower_is_better)
