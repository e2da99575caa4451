"""Segmentation: each pixel of an image has one of several classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics.classification import class_metrics
from ....engine.metrics.table import Metrics
from ..cards import overlay_mask
from ..schema import Field
from ..target_steps import Mask
from .classes import Classification
from .outcome import Outcome
from .task import Comparison, PredictedColumns


@dataclass(frozen=True, kw_only=True)
class Segmentation(Classification):
    """The target is a mask. Metrics and charts count pixels."""

    key = "masks"
    metric_names = (*Classification.metric_names, "iou")
    unit = "pixel"

    @classmethod
    def suits(cls, target: Field) -> bool:
        return isinstance(target.first, Mask)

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
        return Comparison("", f"{np.mean(truth == chosen):.0%} of pixels right", picture=both)


TASKS = (Segmentation,)
