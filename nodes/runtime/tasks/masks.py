"""Segmentation: each pixel of an image has one of several classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics.classification import class_metrics
from ....engine.metrics.table import Metrics
from ..cards import SamplePlot, overlay_mask
from ..schema import Field
from ..target_steps import Mask
from .classes import Classification
from .outcome import Outcome
from .task import Comparison, PredictedColumns, names_of


@dataclass(frozen=True, kw_only=True)
class Segmentation(Classification):
    """The target is a mask. Metrics and charts count pixels."""

    key = "masks"
    metric_names = (*Classification.metric_names, "iou")
    unit = "pixel"
    pair_legend = "The true mask is on the left, and the predicted one on the right."

    @classmethod
    def suits(cls, target: Field) -> bool:
        return target.is_mask

    def prediction_columns(self, decoded: NDArray[Any], target: Field, suffix: str) -> PredictedColumns:
        """Each cell is an array that has the training masks' values."""
        assert isinstance(target.first, Mask)
        return {f"prediction{suffix}": list(np.array(target.first.values)[self.decide(decoded)])}

    @property
    def headline(self) -> str:
        return "iou"

    def metrics(self, outcome: Outcome) -> Metrics:
        return class_metrics(*self._scored_values(outcome), self.positive, self.threshold, pixels=True)

    def compare(self, outcome: Outcome, names: tuple[str, ...], picture: NDArray[np.uint8] | None) -> Comparison:
        assert picture is not None
        truth, chosen = outcome.target[0], self.decide(outcome.prediction)[0]
        gap = np.zeros((len(picture), 1 + len(picture) // 32, 3), np.uint8)
        both = np.hstack([overlay_mask(picture, truth), gap, overlay_mask(picture, chosen)])
        return Comparison("", f"{np.mean(truth == chosen):.0%} of pixels correct", picture=both)

    def plot(self, outcome: Outcome, target: Field, with_truth: bool) -> SamplePlot:
        count = outcome.prediction.shape[-1]
        return SamplePlot("maps", outcome.prediction[0], count, names_of(target)[-count:], "Probability")

    def evidence(self, scores: NDArray[Any], names: tuple[str, ...]) -> tuple[NDArray[Any], str]:
        """It is for the class of most pixels, on those pixels. The most common in training is the background."""
        count = scores.shape[-1]
        if count == 1:
            return np.asarray(scores > 0, scores.dtype), names[-1]
        predicted = scores.argmax(axis=-1)
        areas = np.bincount(predicted.reshape(-1), minlength=count).astype(float)
        areas[np.argmax(self.shares)] = 0.5
        chosen = int(areas.argmax())
        return np.where((predicted == chosen)[..., None], np.eye(count)[chosen] - 1 / count, 0), names[chosen]


TASKS = (Segmentation,)
