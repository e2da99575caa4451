"""A sample as it is shown to a person."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

_CARD_SIDE = 128
_MASK_COLORS = np.array([(255, 120, 0), (0, 160, 255), (0, 200, 130), (240, 225, 60), (220, 110, 200), (255, 50, 50)])


@dataclass(frozen=True)
class SampleCard:
    """A sample as a person would know it."""

    name: str
    facts: dict[str, str] = field(default_factory=dict)
    picture: NDArray[np.uint8] | None = None
    past: NDArray[Any] | None = None
    """Of a window, steps×targets in their own units."""


@dataclass(frozen=True)
class SamplePlot:
    """How the window draws one encoded sample or one prediction. The window's `Picture` describes the fields."""

    kind: Literal["image", "maps", "bars", "classes", "numbers", "text", "lines", "steps"]
    values: NDArray[Any]
    total: int
    names: tuple[str, ...] = ()
    quantity: str = "Activation"


def visible_channels(images: NDArray[Any]) -> NDArray[Any]:
    """Keep the channels that a screen can show: the first three as colours or, of fewer, the first as grey."""
    return images[..., : 3 if images.shape[-1] >= 3 else 1]


def card_picture(pixels: NDArray[Any], white: float) -> NDArray[np.uint8]:
    """Shrink an image to a small grey or colour picture of bytes. `white` is its brightest possible pixel."""
    skip = math.ceil(max(pixels.shape[:2]) / _CARD_SIDE)
    small = visible_channels(pixels[::skip, ::skip])
    if small.dtype == np.uint8 and small.max() > 31:
        return np.array(small)
    low, high = min(float(small.min()), 0.0), float(small.max())
    return np.asarray((small - np.float64(low)) / (high - low or white) * 255, np.uint8)


def overlay_mask(picture: NDArray[np.uint8], classes: NDArray[Any]) -> NDArray[np.uint8]:
    """Lay a mask's classes, all but the first, over a picture in colours."""
    skip = math.ceil(len(classes) / len(picture))
    classes = classes[::skip, ::skip]
    mixed = 0.45 * picture + 0.55 * _MASK_COLORS[(classes - 1) % len(_MASK_COLORS)]
    return np.asarray(np.where(classes[..., None] > 0, mixed, picture), np.uint8)
