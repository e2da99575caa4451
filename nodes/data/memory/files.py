"""Data in memory as the bytes of a file: Parquet for a table, and a NumPy archive for images."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL import Image

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ...runtime.images.reading import channels_last
from ...runtime.inputs import kind_of_file
from ...runtime.tables.grid import require_width
from .given import MemoryData, is_pandas, is_sequence, require_computed
from .naming import KnownColumns, require_aligned
from .values import UnusableValues, as_array

IN_MEMORY = Path("<data>")
"""What messages call data in memory."""

_PLAIN_MODES = ("L", "RGB", "I", "I;16", "F")
_TRIED = 20


def holds_images(features: Any) -> bool:
    """Whether features are an array of images, or a list of arrays or of Pillow's images."""
    if isinstance(features, np.ndarray) and features.dtype != object:
        return features.ndim > 2
    if not isinstance(features, list | tuple | np.ndarray) or not is_sequence(features) or not len(features):
        return False
    first = features[0]
    is_table = hasattr(first, "columns")
    return isinstance(first, Image.Image) or (getattr(first, "ndim", 0) > 1 and not is_table)


def _pixels(image: Any) -> NDArray[Any]:
    require_computed(image)
    if isinstance(image, Image.Image) and image.mode not in _PLAIN_MODES:
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    return np.asarray(image)


def _stacked(features: Any) -> NDArray[Any]:
    if isinstance(features, np.ndarray) and features.dtype != object:
        return features
    images = list(map(_pixels, features))
    for place, image in enumerate(images):
        if (image.shape, image.dtype) != (images[0].shape, images[0].dtype):
            raise GradwireError(
                f"The image at index {place:,} is {shape_text(image.shape)} of {image.dtype}, but the first is "
                f"{shape_text(images[0].shape)} of {images[0].dtype}. "
                "Give all the same shape and type, or save them in a folder for each class, to have them resized."
            )
    return np.stack(images)


def image_labels(data: MemoryData, images: int) -> NDArray[Any]:
    """Return the targets of some images as an array of numbers or strings: labels, amounts or masks."""
    targets = data.targets
    if isinstance(targets, Mapping) or getattr(targets, "ndim", 1) == 0:
        raise GradwireError("The targets of images must be one array. Give a class, a number or a mask for each image.")
    require_aligned(data, images, len(targets))
    if holds_images(targets):
        return _stacked(targets)
    try:
        if getattr(targets, "ndim", 1) > 1 or (not is_pandas(targets) and is_sequence(targets[0])):
            labels = np.asarray(targets)
            return labels.astype(str) if labels.dtype == object else labels
        array = as_array(targets)
    except UnusableValues as error:
        raise GradwireError(f"The column of targets {error}") from None
    except ValueError:
        raise GradwireError(
            "The targets differ in length. Give each image the same number of targets, such as a 0 or 1 for each label."
        ) from None
    if pa.types.is_floating(array.type) or (pa.types.is_integer(array.type) and not array.null_count):
        return np.asarray(array)
    return np.array(array.cast(pa.large_string()).fill_null("").to_pylist(), str)


def npz_bytes(data: MemoryData) -> bytes:
    """Write images and their targets as a NumPy archive."""
    arrays = {"x": np.ascontiguousarray(channels_last(_stacked(data.features), "The array"))}
    if data.targets is None:
        raise GradwireError(
            f"The array is {shape_text(arrays['x'].shape)} and so holds images, which need targets. Give those too, as "
            "in (images, labels). A table is rows×columns."
        )
    arrays["y"] = image_labels(data, len(arrays["x"]))
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def arrow_columns(columns: Mapping[str, Any], known: KnownColumns) -> dict[str, Any]:
    """Convert a table's columns to Arrow. One that cannot be converted is left blank if nothing reads it."""
    require_width("The data", len(columns))
    read = {name.casefold() for name in known.with_roles}
    arrays = {}
    for name, values in columns.items():
        try:
            arrays[name] = as_array(values)
        except UnusableValues as error:
            if name not in known.ignored and (not known.inputs or name.casefold() in read):
                raise GradwireError(f'The column "{name}" {error}') from None
            arrays[name] = pa.nulls(len(values), pa.large_string())
    return arrays


def with_whole_paths(array: Any) -> Any:
    """Make a column that names images independent of the working folder, since its copy will lie in another."""
    if not pa.types.is_large_string(array.type):
        return array
    first = array.drop_null()[:_TRIED].to_pylist()
    if not any(kind_of_file(cell) and os.path.isfile(cell) for cell in first):  # noqa: PTH113 (Path.is_file may raise)
        return array
    return pa.array([cell and str(Path(cell).absolute()) for cell in array.to_pylist()], array.type)


def parquet_bytes(arrays: Mapping[str, Any]) -> bytes:
    """Write columns as a Parquet file."""
    from pyarrow import parquet

    content = pa.BufferOutputStream()
    parquet.write_table(pa.table(dict(arrays)), content, write_statistics=False)
    return bytes(content.getvalue())
