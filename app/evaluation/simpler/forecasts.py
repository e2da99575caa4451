"""Fitting the simpler models to a series' windows. They see what the network sees, in the same scaling."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....nodes.runtime.inputs.series import Calendar
from ....nodes.runtime.progress import report_progress
from ....nodes.runtime.samples import Batch, Samples
from ....nodes.runtime.schema import Schema
from ....nodes.runtime.series.windows import Windows
from ....nodes.runtime.tasks.numbers import Regression
from .examples import Examples, latest_rows
from .linear import ridge_regression
from .results import FittedModel
from .rows import LINEAR_STAGE, TREES_STAGE
from .trees import BoostedTrees

_MAX_WINDOWS, _MAX_VALUES = 20_000, 20_000
"""Windows overlap, so some of them hold nearly all that a series has to teach. Trees get so many of their values."""
_WINDOWS_AT_ONCE = 256
_RECENT_STEPS, _SEASONS = 6, 7
_TREE_ROUNDS = 100


def _batches(samples: Samples, stage: str) -> Iterator[Batch]:
    for start in range(0, len(samples), _WINDOWS_AT_ONCE):
        report_progress(stage, start, len(samples))
        yield samples.take(np.arange(start, min(start + _WINDOWS_AT_ONCE, len(samples))))


def _context(batch: Batch) -> NDArray[Any]:
    """The last values of all columns, and what is known of each window's series."""
    return np.hstack([batch["past"][:, -1], *([batch["static"]] if "static" in batch else [])])


def _known_ahead(schema: Schema) -> NDArray[np.bool_]:
    """Mark the future's features that come from the data's columns. The others follow from its first step."""
    (future,) = (field for field in schema.inputs if field.port == "future")
    marks = [not isinstance(step, Calendar) for step in future.steps for _ in step.features]
    return np.array(marks + [False] * len(future.derived))


def _window_features(batch: Batch, target: int, known_ahead: NDArray[np.bool_]) -> NDArray[Any]:
    """A row for each window: a target's whole past, the context, the calendar, and all that is known ahead."""
    future = batch["future"]
    ahead = future[:, 1:, known_ahead].reshape(len(future), -1)
    naive = batch["target:naive"][:, :, target]
    return np.hstack([batch["past"][:, :, target], naive, _context(batch), future[:, 0], ahead], dtype=np.float64)


def _value_features(batch: Batch, season: int, values: NDArray[np.intp]) -> NDArray[Any]:
    """A row for each of some future values, which are given by their flat indices among windows × steps × targets."""
    past = batch["past"]
    window, step, target = np.unravel_index(values, batch["target:naive"].shape)
    length = past.shape[1]
    same_phase = length + step - season * (step // season + 1)
    seasons = same_phase[:, None] - season * np.arange(min(_SEASONS, length // season))
    return np.column_stack(
        [
            past[window, -_RECENT_STEPS:, target],
            past[window[:, None], seasons, target[:, None]],
            past[:, -season:].mean(axis=1)[window, target],
            past.mean(axis=1)[window, target],
            past.std(axis=1)[window, target],
            batch["target:naive"][window, step, target],
            batch["future"][window, step],
            _context(batch)[window],
            target,
        ]
    )


def _in_batches(predict: Callable[[Batch], NDArray[Any]], samples: Samples) -> NDArray[Any]:
    """`predict` gives windows × steps × targets × quantiles, of which the network joins the last two."""
    bands = np.concatenate([predict(batch) for batch in _batches(samples, "Forecasting with the simpler models")])
    return bands.reshape(*bands.shape[:2], -1)


def _fit_linear(task: Regression, schema: Schema, windows: Windows, tuning: NDArray[np.bool_]) -> FittedModel:
    """For each target, one regression gives all steps ahead. A missing value is taken to be the seasonal repeat."""
    known_ahead, each = _known_ahead(schema), []
    for target in range(len(task.columns)):
        parts = []
        for batch in _batches(windows, LINEAR_STAGE):
            known = batch["target:weights"][..., target]
            y = np.where(known > 0, batch["target"][..., target], batch["target:naive"][..., target])
            parts.append((_window_features(batch, target, known_ahead), y, known.mean(axis=1)))
        x, y, weights = map(np.concatenate, zip(*parts, strict=True))
        # The floor keeps a target that is missing throughout a part from having no weight at all.
        each.append(ridge_regression(Examples(x, y, np.maximum(weights, 1e-6), tuning), task.quantiles))

    def predict(batch: Batch) -> NDArray[Any]:
        bands = [of_target(_window_features(batch, target, known_ahead)) for target, of_target in enumerate(each)]
        return np.stack(bands, axis=2)

    return FittedModel("linear", "ridge regression on the window", partial(_in_batches, predict))


def _fit_trees(task: Regression, windows: Windows, tuning: NDArray[np.bool_]) -> FittedModel:
    """For each quantile, one model serves all steps and targets, which it is told as features."""
    season, values_a_window = windows.timeline.season, windows.timeline.horizon * len(task.columns)
    share, random = _MAX_VALUES / (len(windows) * values_a_window), np.random.default_rng(0)
    parts, start = [], 0
    for batch in _batches(windows, TREES_STAGE):
        known = batch["target:weights"].ravel() > 0
        values = np.flatnonzero(known & (random.random(len(known)) < share))
        y, is_tuning = batch["target"].ravel()[values], tuning[start + values // values_a_window]
        parts.append((_value_features(batch, season, values), y, is_tuning))
        start += len(batch["target"])
    x, y, is_tuning = map(np.concatenate, zip(*parts, strict=True))
    examples, trees = Examples(x, y, np.ones(len(y)), is_tuning), BoostedTrees([0] * x.shape[1], _TREE_ROUNDS)
    each = []
    for place, quantile in enumerate(task.quantiles or [None]):
        report_progress(TREES_STAGE, place, task.band_count)
        each.append(trees.regressor(examples, quantile))

    def predict(batch: Batch) -> NDArray[Any]:
        naive = batch["target:naive"]
        features = _value_features(batch, season, np.arange(naive.size))
        return np.stack([of_quantile(features).reshape(naive.shape) for of_quantile in each], axis=-1)

    return FittedModel("trees", "histogram gradient boosting on lags", partial(_in_batches, predict))


def fit_to_windows(task: Regression, schema: Schema, training: Windows) -> list[FittedModel]:
    """Fit a linear model and boosted trees that forecast all steps of the horizon."""
    if len(training) > _MAX_WINDOWS:
        training = training.only(np.sort(np.random.default_rng(0).permutation(len(training))[:_MAX_WINDOWS]))
    tuning = latest_rows(training.table.times[training.origins])
    return [_fit_linear(task, schema, training, tuning), _fit_trees(task, training, tuning)]
