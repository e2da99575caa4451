"""Images."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..steps import Step

Fit = Literal["crop", "pad", "stretch"]


@dataclass(frozen=True, kw_only=True)
class Pixels(Step):
    """(pixel − mean) / scale, where `white` is the brightest pixel. Files are first brought to the shape."""

    step: Literal["pixels"] = "pixels"
    shape: tuple[int, int, int]
    mean: float
    scale: float
    fit: Fit = "crop"
    white: float = 255.0
