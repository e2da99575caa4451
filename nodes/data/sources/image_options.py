"""Choosing the shape that a set of image files is brought to."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from PIL import ExifTags

from ....engine.errors import GradwireError
from ...runtime.images.decoding import DEEP_MODES, Form, form_of, open_image
from ...runtime.inputs.base import Fit
from ...runtime.inputs.images import Pixels
from ...runtime.steps import Step
from ...storage.limits import MAX_SAMPLE_VALUES

Channels = Literal["auto", "grey", "colour"]

_LOOKED_AT = 200
_LARGEST_KEPT, SHRUNK_SIDE = 128, 96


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
        sizes, modes = [], set()
        for file in files[:: 1 + len(files) // _LOOKED_AT]:
            with suppress(Exception), open_image(file) as image:  # Decoding will say what is wrong.
                on_its_side = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
                sizes.append(image.size if on_its_side else image.size[::-1])
                modes.add(image.mode)
        height, width = (statistics.median_low(sides) for sides in zip(*sizes or [(1, 1)], strict=True))
        if self.height or self.width:
            scale = self.height / height if self.height else self.width / width
            height, width = self.height or max(1, round(height * scale)), self.width or max(1, round(width * scale))
        elif (longer := max(height, width)) > _LARGEST_KEPT:
            height, width = (8 * max(1, round(side * SHRUNK_SIDE / longer / 8)) for side in (height, width))
        grey = self.channels == "grey" or (self.channels == "auto" and modes <= {"1", "L", "LA", *DEEP_MODES})
        if height * width * (1 if grey else 3) > MAX_SAMPLE_VALUES:
            raise GradwireError(
                f"An image of {height}×{width} has over {MAX_SAMPLE_VALUES:,} values. Set both height and width."
            )
        return Form((height, width, 1 if grey else 3), self.fit, "uint16" if modes & {*DEEP_MODES} else "uint8")
