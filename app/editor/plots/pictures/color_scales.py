"""How a picture's values become colours."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...charts import SIGNED, ColorScale, Span

MARK = "#ff5a3c"
"""It stands out against grey images and against both colour scales."""

_NOTABLE_SHARE = 0.2


def value_span(values: NDArray[Any]) -> Span:
    """Return the least and the greatest value."""
    return float(values.min()), float(values.max())


def signed_scale(values: NDArray[Any], title: str) -> ColorScale:
    """Return a diverging scale: blue above 0 and orange below, equally far."""
    reach = float(np.abs(values).max()) or 1.0
    return ColorScale(-reach, reach, SIGNED, title)


def scale_for(values: NDArray[Any], title: str) -> ColorScale:
    """Return a diverging scale for values that reach well to both sides of 0, and otherwise a sequential one."""
    low, high = value_span(values)
    if min(-low, high) > _NOTABLE_SHARE * max(-low, high):
        return signed_scale(values, title)
    return ColorScale(low, high, title=title)


def as_bytes(images: NDArray[Any], span: Span | None = None) -> NDArray[np.uint8]:
    """Turn images with one or three channels into RGB bytes. `span` has the values of black and white."""
    black, white = span or value_span(images)
    levels = ((images.astype(float) - black) / (white - black or 1)).clip(0, 1) * 255
    return np.broadcast_to(levels.round(), (*images.shape[:-1], 3)).astype(np.uint8)
