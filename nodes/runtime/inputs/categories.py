"""Categories."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .base import FeatureStep


@dataclass(frozen=True, kw_only=True)
class OneHot(FeatureStep):
    """One feature for each category. A blank or unknown one sets none."""

    step: Literal["one_hot"] = "one_hot"
    categories: tuple[str, ...]

    @property
    def features(self) -> list[str]:
        return [*(f"{self.column} = {name}" for name in self.categories), *self.blank_features]
