"""Bringing arrays of images to the range of pixels that a model was trained on."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...numerals import number_text
from ..image_stack import ImageStack
from ..inputs.images import Pixels

_NEAR, _FAR = 6, 12
"""Ratios between the brightness of some images and that of the training images."""
_ROUNDING = 1e-3


@dataclass(frozen=True)
class _Levels:
    low: float
    high: float
    brightness: float
    """The root mean square."""


def _levels_of(images: ImageStack) -> _Levels:
    low, high, squares = math.inf, -math.inf, 0.0
    for chunk in images.chunks():
        low, high = min(low, float(chunk.min())), max(high, float(chunk.max()))
        squares += float(np.square(chunk, dtype=np.float64).sum())
    return _Levels(low, high, math.sqrt(squares / (len(images) * math.prod(images.shape))))


def _white_of(images: ImageStack, levels: _Levels) -> int | None:
    """Return the top of the usual range that the pixels lie in, if there is one."""
    if images.pixels.dtype == np.uint16:
        return 65535
    if levels.low < -_ROUNDING:
        return None
    return next((white for white in (1, 255) if levels.high <= white + _ROUNDING), None)


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)


def _were_bytes(images: ImageStack) -> bool:
    return all(np.abs(chunk - chunk.round()).max() <= _ROUNDING for chunk in images.chunks())


def match_pixel_range(step: Pixels, images: ImageStack, where: str) -> tuple[ImageStack, list[str]]:
    """Rescale images if only that makes them about as bright as the training images, and give a notice.

    Bytes run from 0 to 255, and are rescaled as they are encoded. Files keep their values, and at most get the notice.
    """
    readable = images[images.places >= 0]
    are_files = images.names is not None
    if images.pixels.dtype == np.uint8 or (are_files and step.decoded_as != "float32") or not len(readable):
        return images, []
    levels, usual = _levels_of(readable), math.hypot(step.mean, step.scale)
    if not levels.brightness or _ratio(levels.brightness, usual) < _FAR:
        return images, []
    white = None if are_files else _white_of(images, levels)
    if white == step.white:
        return images, []
    if white is None or _ratio(levels.brightness * step.white / white, usual) > _NEAR:
        # With unit scaling, the step knows the training images' range and not their brightness.
        if _ratio(levels.high - levels.low or levels.brightness, step.scale) < _NEAR:
            return images, []
        notice = (
            f"The pixels in {where} run from {number_text(levels.low, 3)} to {number_text(levels.high, 3)}, but those "
            f"of the training images are typically {number_text(usual, 3)}. "
            "If they were scaled differently, scale them like the training images."
        )
        return images, [notice]
    factor = step.white / white
    # As the bytes that they were made from, images are recognised if the model has learned them.
    as_bytes = step.white == 255 and _were_bytes(replace(readable, factor=factor))
    notice = (
        f"The pixels in {where} run from 0 to {white}, so they are rescaled to the model's 0 to "
        f"{number_text(step.white, 6)}."
    )
    return replace(images, factor=factor, as_bytes=as_bytes), [notice]
