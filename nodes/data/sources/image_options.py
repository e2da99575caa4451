"""Choosing the shape that a set of image files is brought to."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.images.decoding import Form, form_of, try_decode
from ...runtime.images.opening import binary_file
from ...runtime.images.rasters import ImageHeader, read_header
from ...runtime.inputs.base import Fit
from ...runtime.inputs.images import Pixels
from ...runtime.steps import Step
from ...storage.limits import MAX_SAMPLE_VALUES

Channels = Literal["auto", "grey", "colour"]

_LOOKED_AT, _DECODED = 200, 8
_LARGEST_KEPT, SHRUNK_SIDE = 128, 96


def read_headers(files: Sequence[Path]) -> dict[Path, ImageHeader]:
    """Read the headers of a sample of some files. Those that cannot be read are left out."""
    headers = {}
    for path in files[:: 1 + len(files) // _LOOKED_AT]:
        with suppress(Exception), binary_file(path) as file:  # Decoding will say what is wrong.
            headers[path] = read_header(file)
    return headers


def _some_values(headers: dict[Path, ImageHeader]) -> Iterator[NDArray[Any]]:
    """Decode a few of these files as they are. Those of 8 bits come from 0 to 65,535, like those of 16."""
    for path, header in list(headers.items())[:: 1 + len(headers) // _DECODED]:
        yield try_decode(path, Form((*header.size, header.bands), "stretch", "float32", 65535.0))[0]


def _is_alpha(headers: dict[Path, ImageHeader]) -> bool:
    """Whether the last band of these files is mostly clear or opaque. Programs mark any fourth band as alpha."""
    bands = (values[..., -1] for values in _some_values(headers))
    return statistics.mean(float(np.isin(band, (0, 1, 65535)).mean()) for band in bands) > 0.5


def _channels(headers: dict[Path, ImageHeader]) -> int:
    """Return the files' most common number of bands. Where that means grey or colour, it is 1 only if all are grey."""
    marked = {path: header for path, header in headers.items() if header.has_alpha}
    has_alpha = bool(marked) and _is_alpha(marked)
    pages_are_bands = len({header.bands for header in headers.values()}) == 1
    counts = Counter[int]()
    for header in headers.values():
        if header.has_pages and not pages_are_bands:
            counts[1] += 1
        else:
            counts[header.bands - 1 if header.has_alpha and has_alpha else header.bands] += 1
    commonest = max(counts, key=counts.__getitem__, default=1)
    return 3 if commonest == 1 and counts[3] else commonest


def _scale(headers: dict[Path, ImageHeader]) -> tuple[str, float]:
    """Choose the type that holds the values of all these files, and the value of white in it."""
    others = {path: header for path, header in headers.items() if header.dtype.name not in ("uint8", "uint16")}
    if not others:
        is_deep = any(header.dtype.itemsize > 1 for header in headers.values())
        return ("uint16", 65535.0) if is_deep else ("uint8", 255.0)
    if any(header.dtype.kind != "f" for header in others.values()):
        return "float32", 65535.0 if any(header.dtype.itemsize > 1 for header in headers.values()) else 255.0
    largest = max(float(np.abs(values).max()) for values in _some_values(others))
    # Reflectances and resampled photos overshoot a little.
    return "float32", next((white for white in (1.0, 255.0) if largest <= 2 * white), 65535.0)


@dataclass(frozen=True)
class ImageOptions:
    """The data node's settings for image files. A side of 0 is chosen from the files."""

    height: int = 0
    width: int = 0
    channels: Channels = "auto"
    fit: Fit = "stretch"

    def form_for(self, files: Sequence[Path], fitted: Step | None = None) -> Form:
        """Choose the form for these files from a sample of them, unless a `fitted` step has settled it."""
        if isinstance(fitted, Pixels):
            return form_of(fitted)
        headers = read_headers(files)
        sizes = [header.size for header in headers.values()]
        height, width = (statistics.median_low(sides) for sides in zip(*sizes or [(1, 1)], strict=True))
        if self.height or self.width:
            scale = self.height / height if self.height else self.width / width
            height, width = self.height or max(1, round(height * scale)), self.width or max(1, round(width * scale))
        elif (longer := max(height, width)) > _LARGEST_KEPT:
            height, width = (8 * max(1, round(side * SHRUNK_SIDE / longer / 8)) for side in (height, width))
        channels = {"grey": 1, "colour": 3}.get(self.channels) or _channels(headers)
        if height * width * channels > MAX_SAMPLE_VALUES:
            raise GradwireError(
                f"An image of {height}×{width} has over {MAX_SAMPLE_VALUES:,} values. Set both height and width."
            )
        return Form((height, width, channels), self.fit, *_scale(headers))
