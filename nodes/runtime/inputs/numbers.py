"""Numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .base import FeatureStep


@dataclass(frozen=True, kw_only=True)
class Scaled(FeatureStep):
    mean: float
    scale: float
    low: float | None = None
    high: float | None = None
    """The range of the training values, without outliers. None if it is not known."""
    fence: tuple[float, float] | None = None
    """A value outside these limits is an outlier, and counts as `low` or `high`."""


@dataclass(frozen=True, kw_only=True)
class Number(Scaled):
    """(value − mean) / scale. A blank becomes the mean."""

    step: Literal["number"] = "number"

    @property
    def features(self) -> list[str]:
        return [self.column, *self.blank_features]
