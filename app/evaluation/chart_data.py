"""The records that an evaluation hands to the window and the report."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.metrics.calibration import CalibrationPoint
from ...engine.metrics.class_scores import ClassScore
from ...engine.metrics.confidence import ConfidenceCurve
from ...engine.metrics.roc_auc import Ranking
from ...engine.metrics.table import Metrics
from ...nodes.runtime.cards import SampleCard
from ...nodes.runtime.tasks.task import Task
from .forecasts import Forecast


@dataclass(frozen=True)
class SamplePrediction:
    """A sample with its truth and the model's prediction, for a person to read."""

    row: int
    card: SampleCard
    truth: str
    prediction: str
    error: float
    curves: NDArray[Any] | None = None
    """Of a forecast's first target, future steps × the truth, the baseline and each quantile."""
    right: bool = False


@dataclass(frozen=True)
class Selection:
    """A choice of the samples to list. With nothing set, it is all of them."""

    cell: tuple[int, int] | None = None
    """Those with this truth and this prediction."""
    mistakes: int | None = None
    """Those where this class or label is missed, or is predicted wrongly."""
    row: int | None = None


ALL_SAMPLES = Selection()


@dataclass(frozen=True)
class Residuals:
    """The points of a residual plot. Of very many, they are an even selection and the largest."""

    pairs: NDArray[Any]
    """Rows of prediction and truth."""
    rows: NDArray[np.intp]
    """The sample that each is of."""
    total: int
    names: dict[int, str]
    """Of those samples, such as their lines in the file."""


@dataclass(frozen=True)
class ChartData:
    """All that there is to plot of one task. It stays small however many rows there are."""

    task: Task
    names: tuple[str, ...]
    metrics: Metrics
    rows: int
    confusion: NDArray[Any] | None = None
    """Truth by prediction."""
    ranking: Ranking | None = None
    pairs: NDArray[Any] | None = None
    """Rows of prediction and truth. Of very many, they are an even selection."""
    curves: NDArray[Any] | None = None
    """Consecutive forecasts, each as a SamplePrediction has it."""
    starts: tuple[str, ...] = ()
    """The time at which each of those begins."""
    series: str = ""
    """The series that they are of, if there are several."""
    all_series: tuple[str, ...] = ()
    """The series that can be chosen."""
    baseline: str = ""
    """What the baseline predicts, in words."""
    residuals: Residuals | None = None
    forecast: Forecast | None = None
    """The same forecasts as `curves`, with their times and the history before them."""
    class_scores: list[ClassScore] = field(default_factory=list)
    calibration: list[CalibrationPoint] = field(default_factory=list)
    confidence: ConfidenceCurve | None = None
