"""Bringing images into memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..image_stack import ImageStack
from .decoding import Form, try_decode


class ImageLoader:
    """Reads images straight from their files. The product passes in a subclass that has a cache."""

    def decode_all(
        self, files: Sequence[Path], names: list[str], form: Form, identity: str
    ) -> tuple[ImageStack, dict[int, str]]:
        """Return the images and, by place, why some cannot be read. `identity` names the set for a cache."""
        pixels, places, faults = np.empty((len(files), *form.shape), form.dtype), np.arange(len(files)), {}
        for place, file in enumerate(files):
            pixels[place], why = try_decode(file, form)
            if why:
                places[place], faults[place] = -1, why
        return ImageStack(pixels, places, names, white=form.white), faults

    def read_npy(self, path: Path) -> NDArray[Any]:
        """Map a .npy file, since it need not fit in memory."""
        return np.lib.format.open_memmap(path, "r")
