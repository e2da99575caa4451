"""Regression: each row, or each step of a forecast, has one or more numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics import intervals
from ....engine.metrics.regression import number_metrics
from ....engine.metrics.table import Metrics
from ...numerals import number_text
from ..cards import SamplePlot
from ..schema import Field
from ..starter_layers import NodeSpec
from ..wording import listed
from .outcome import Outcome
from .task import Comparison, PredictedColumns, Task


@dataclass(frozen=True, kw_only=True)
class Regression(Task):
    """The network predicts standardised numbers. Metrics and predictions are in the target's own units.

    *Bands* are predictions in those units with one more axis, for the quantiles. Here it has the length 1.
    """

    key = "numbers"
    metric_names: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r2")
    error_title = "mean absolute error"
    baseline_rule = "always predicts the training mean"

    scale: float
    centre: float = 0.0
    """The network's unit and its 0, in the target's units."""
    columns: tuple[str, ...] = ()
    """What the target's last axis holds."""
    floors: tuple[float, ...] = ()
    """For each column, the least that is predicted."""
    quantiles: tuple[float, ...] = field(default=(), init=False)

    @classmethod
    def of(cls, name: str, weight: float, target: Field, **more: Any) -> Self:
        """Make the task of a loss on a target of numbers. `more` are the fields of a subclass."""
        assert target.number is not None
        columns = tuple(step.column for step in target.steps)
        floors = tuple(0.0 if column in target.never_negative else -math.inf for column in columns)
        scale, centre = target.number.scale, target.number.mean
        return cls(name, weight, scale=scale, centre=centre, columns=columns, floors=floors, **more)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        floors = tuple(-math.inf if floor is None else floor for floor in data["floors"])  # JSON has no infinity.
        return super().from_data({**data, "floors": floors})

    @classmethod
    def suits(cls, target: Field) -> bool:
        return target.number is not None

    @classmethod
    def starter_loss(cls, target: Field) -> NodeSpec:
        return "squared_error", {}

    @property
    def band_count(self) -> int:
        """How many values are predicted for each true one."""
        return len(self.quantiles) or 1

    def _in_units(self, values: NDArray[Any], level: Any, spread: Any) -> NDArray[np.float64]:
        level, spread = (self.centre, self.scale) if level is None else (level, spread)
        return np.asarray(values.astype(np.float64) * spread + level)

    def bands(self, prediction: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[np.float64]:
        """Turn the network's output into bands, which never cross. A series' windows bring a level and a spread."""
        apart = np.sort(prediction.reshape(*prediction.shape[:-1], -1, self.band_count), axis=-1)
        bands = self._in_units(np.moveaxis(apart, -1, 0), level, spread)
        return np.moveaxis(np.maximum(bands, self.floors) if self.floors else bands, 0, -1)

    def bands_of(self, outcome: Outcome) -> NDArray[np.float64]:
        """Return an outcome's predictions as bands."""
        return self.bands(outcome.prediction, outcome.level, outcome.spread)

    def point(self, bands: NDArray[Any]) -> NDArray[Any]:
        """Pick the band that serves as the prediction."""
        return bands[..., 0]

    def truth(self, outcome: Outcome) -> NDArray[np.float64]:
        """Return an outcome's target in its own units."""
        return self._in_units(outcome.target, outcome.level, outcome.spread)

    def known_truth(self, outcome: Outcome) -> NDArray[np.float64]:
        """Return the `truth`, with NaN where it is not known."""
        return np.where(outcome.known, self.truth(outcome), np.nan)

    def decode(self, prediction: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[Any]:
        return self.bands(prediction, level, spread).reshape(prediction.shape)

    def prediction_columns(self, decoded: NDArray[Any], target: Field, suffix: str) -> PredictedColumns:
        """A forecast has a row for each of its steps."""
        bands, cells = decoded.reshape(-1, len(self.columns), self.band_count), {}
        for index, column in enumerate(self.columns):
            ending = f"_{column}" if len(self.columns) > 1 else suffix
            cells[f"prediction{ending}"] = self.point(bands[:, index]).tolist()
            for band, quantile in enumerate(self.quantiles):
                cells[f"p{100 * quantile:g}{ending}"] = bands[:, index, band].tolist()
        return cells

    def output_text(self, target: Field, quote: Callable[[str], str]) -> str:
        steps = f" for the next {target.length:,} steps" if target.length else ""
        quantiles = f", at the quantiles {listed(self.quantiles)}" if self.quantiles else ""
        return f"{steps}, in the data's own units{quantiles}."

    @property
    def headline(self) -> str:
        return "rmse"

    def value_metrics(self, bands: NDArray[Any], truth: NDArray[Any]) -> Metrics:
        """Compute the metrics of a flat array of true values, and their bands."""
        return number_metrics(self.point(bands), truth)

    def metrics(self, outcome: Outcome) -> Metrics:
        bands, truth, scored = self.bands_of(outcome), self.truth(outcome), outcome.scored
        scores = self.value_metrics(bands[scored], truth[scored])
        if len(self.columns) > 1:
            columns = {
                name: self.value_metrics(bands[..., index, :][rows], truth[..., index][rows])
                for index, name in enumerate(self.columns)
                if (rows := scored[..., index]).any()
            }
            # Pooled over columns of different levels, R² would give credit for telling the columns apart.
            each_r2 = [own["r2"] for own in columns.values() if own["r2"] is not None]
            scores |= {"r2": float(np.mean(each_r2)) if each_r2 else None, "columns": columns}
        return scores

    def residuals(self, outcome: Outcome) -> NDArray[Any]:
        """Subtract the truth from the prediction, in the target's units."""
        return np.asarray(self.point(self.bands_of(outcome)) - self.truth(outcome))

    def influence(self, outcome: Outcome, metric: str) -> intervals.Influence:
        return intervals.rmse_influence(self.residuals(outcome)[outcome.scored])

    def losses(self, outcome: Outcome) -> NDArray[Any]:
        return np.asarray(np.square(outcome.prediction.astype(np.float64) - outcome.target))

    def value_errors(self, outcome: Outcome) -> NDArray[Any]:
        return np.asarray(np.abs(self.residuals(outcome)))

    def baseline(self, outcome: Outcome) -> Outcome:
        """It gives the training mean or, for a series, the seasonal repeat."""
        guess = np.zeros_like(outcome.target) if outcome.naive is None else outcome.naive
        return replace(outcome, prediction=np.repeat(guess, self.band_count, axis=-1))

    def baseline_text(self, names: tuple[str, ...]) -> str:
        return "always the training mean"

    def compare(self, outcome: Outcome, names: tuple[str, ...], picture: NDArray[np.uint8] | None) -> Comparison:
        prediction, truth = self.prediction_and_truth(outcome, 0)[0].tolist()
        if abs(truth) <= 1e-6 * abs(self.centre):  # A 0 comes back from scaling with a rounding error.
            truth = 0.0
        return Comparison(number_text(truth), number_text(prediction))

    def prediction_and_truth(self, outcome: Outcome, column: int) -> NDArray[Any]:
        predicted = self.point(self.bands_of(outcome))
        return np.stack([predicted[..., column], self.known_truth(outcome)[..., column]], axis=-1)

    def plot(self, outcome: Outcome, target: Field, with_truth: bool) -> SamplePlot:
        bands, truth = self.bands_of(outcome)[0, ..., 0, :], self.known_truth(outcome)[0, ..., 0]
        if target.length:
            curves = np.column_stack([bands[:, 0], bands[:, -1], truth, self.point(bands)])
            return SamplePlot("lines", curves, 4, ("low", "high", "true", "predicted"), target.column)
        shown = np.nan_to_num([self.point(bands), truth] if with_truth else [self.point(bands)])
        return SamplePlot("numbers", shown, len(shown), ("predicted", "true")[: len(shown)], target.column)

    def main_values(self, prediction: NDArray[Any], level: Any = None, spread: Any = None) -> NDArray[Any]:
        """It is the first column, in its own units."""
        return self.point(self.bands(prediction, level, spread))[..., :1]


TASKS = (Regression,)
