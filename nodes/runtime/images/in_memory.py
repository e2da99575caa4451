"""Images that a program hands over: arrays, Pillow's images, paths, and files' bytes."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ....engine.errors import GradwireError
from ....engine.graph.tensors import shape_text
from ..file_samples import FileSamples
from ..image_stack import ImageStack
from ..inputs.images import Pixels
from .decoding import array_pixels, form_of, pixels_of, try_decode
from .opening import UnusableImage
from .reading import channels_last


def _is_one(array: NDArray[Any], step: Pixels) -> bool:
    """Three axes may be an image with its channels, or several grey ones."""
    if array.ndim != 3:
        return array.ndim < 3 and array.dtype.kind in "biuf"
    if array.shape == step.shape or (step.shape[2] > 1 and array.shape[0] == step.shape[2]):
        return True
    return array.shape[2] <= 4 and array.shape[1:] != step.shape[:2]


def _from_array(given: Any, step: Pixels, name: str) -> NDArray[Any]:
    """Of the network's shape, it is taken as it is. Any other is fitted as a file would be."""
    array = np.asarray(given)
    if array.ndim == 3 and array.shape[0] == step.shape[2] != array.shape[2] and step.shape[2] not in (1, 3, 4):
        array = np.moveaxis(array, 0, -1)  # Only the model tells so many bands from the rows of an image.
    array = array if array.shape == step.shape else channels_last(array[None], f"Image {name}")[0]
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise GradwireError(f"Image {name} has pixels that are not finite numbers. Replace them.")
    if array.shape == step.shape:
        return array
    if array.dtype.name == step.decoded_as != "uint8" or (step.decoded_as and step.shape[2] not in (1, 3)):
        return array_pixels(array, form_of(step))
    if array.dtype != np.uint8 or array.shape[2] > 4:
        raise GradwireError(
            f"Image {name} is {shape_text(array.shape)} of {array.dtype}, but the network takes "
            f"{shape_text(step.shape)}. Give it that shape, or pass uint8 pixels from 0 to 255 to have it resized."
        )
    return pixels_of(Image.fromarray(array[..., 0] if array.shape[2] == 1 else array), form_of(step))


def _pixels(given: Any, step: Pixels, name: str) -> NDArray[Any]:
    try:
        if isinstance(given, Image.Image):
            return pixels_of(given, form_of(step))
        if not isinstance(given, str | os.PathLike | bytes):
            return _from_array(given, step, name)
    except UnusableImage as reason:
        raise GradwireError(f"Image {name} cannot be used: {reason}. Give one like the training images.") from None
    pixels, why = try_decode(io.BytesIO(given) if isinstance(given, bytes) else Path(given), form_of(step))
    if why:
        raise GradwireError(f"Image {name} cannot be used: {why}. Give a PNG, JPEG or TIFF image.")
    return pixels


def read_pictures(data: Any, step: Pixels) -> FileSamples:
    """Bring one image, or several, to a step's shape."""
    is_one = _is_one(data, step) if isinstance(data, np.ndarray) else not isinstance(data, Iterable)
    given = [data] if is_one or isinstance(data, bytes) else list(data)
    if not given:
        raise GradwireError("There are no images to predict. Give at least one.")
    names = [str(one if isinstance(one, str | os.PathLike) else place) for place, one in enumerate(given)]
    images = [_pixels(one, step, name) for one, name in zip(given, names, strict=True)]
    if len({image.dtype for image in images}) > 1:
        # Only in bytes is white 255 whatever the model's was.
        images = [image * (step.white / 255 if image.dtype == np.uint8 else 1.0) for image in images]
    return FileSamples({step.column: ImageStack.of(np.stack(images))}, {"image": names})
