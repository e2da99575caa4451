"""Quantile regression: a range for each number, as a forecast gives."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics import intervals
from ....engine.metrics.calibration import CalibrationPoint, quantile_calibration
from ....engine.metrics.regression import middle, pinball, quantile_metrics
from ....engine.metrics.table import Metrics
from ..schema import Field
from ..starter_layers import NodeSpec
from .numbers import Regression
from .outcome import Outcome
from .task import CalibrationTitles, Clusters


@dataclass(frozen=True, kw_only=True)
class QuantileRegression(Regression):
    """The prediction's last axis holds all quantiles of the first column, then those of the next."""

    key = "quantiles"
    metric_names = (*Regression.metric_names, "q_risk", "coverage")

    quantiles: tuple[float, ...] = (0.1, 0.5, 0.9)

    @classmethod
    def suits(cls, target: Field) -> bool:
        return super().suits(target) and bool(target.length)

    @classmethod
    def starter_loss(cls, target: Field) -> NodeSpec:
        return "quantile_loss", {}

    def point(self, bands: NDArray[Any]) -> NDArray[Any]:
        return bands[..., middle(self.quantiles)]

    @property
    def headline(self) -> str:
        return "q_risk"

    def value_metrics(self, bands: NDArray[Any], truth: NDArray[Any]) -> Metrics:
        return super().value_metrics(bands, truth) | quantile_metrics(bands, truth, self.quantiles)

    def influence(self, outcome: Outcome, metric: str) -> intervals.Influence:
        if metric != "q_risk":
            return super().influence(outcome, metric)
        predicted, truth = self.point(self.bands_of(outcome))[outcome.scored], self.truth(outcome)[outcome.scored]
        losses = pinball(predicted[:, None], truth, [self.quantiles[middle(self.quantiles)]])[:, 0]
        return intervals.ratio_influence(2 * losses, np.abs(truth))

    def losses(self, outcome: Outcome) -> NDArray[Any]:
        apart = outcome.prediction.astype(np.float64).reshape(*outcome.target.shape, -1)
        return np.asarray(pinball(apart, outcome.target, self.quantiles).sum(axis=-1))

    def calibration(self, outcome: Outcome, index: int | None, clusters: Clusters) -> list[CalibrationPoint]:
        """By default it is of the first column."""
        column = index or 0
        bands = np.moveaxis(self.bands_of(outcome)[..., column, :], -1, 0)
        truth, known = self.truth(outcome)[..., column], outcome.known[..., column]
        floor = self.floors[column] if self.floors else -math.inf
        return quantile_calibration(dict(zip(self.quantiles, bands, strict=True)), truth, known, floor, clusters)

    def calibration_titles(self, names: tuple[str, ...], index: int | None) -> CalibrationTitles:
        subject = f"the quantiles of {names[index or 0]}"
        return CalibrationTitles(subject, "Nominal level of the quantile", "Fraction at or below it")


TASKS = (QuantileRegression,)
