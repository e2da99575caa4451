"""Decoding many images into memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ....data.images.cache import decoded_or_why
from ....data.images.decoding import Form
from ....data.stack import Stack


def decode_all(files: Sequence[Path], names: list[str], form: Form, identity: str) -> tuple[Stack, dict[int, str]]:
    """The images, and why some cannot be read."""
    pixels, places, faults = np.empty((len(files), *form.shape), form.dtype), np.arange(len(files)), {}
    for place, file in enumerate(files):
        pixels[place], why = decoded_or_why(file, form)
        if why:
            places[place], faults[place] = -1, why
    return Stack(pixels, places, names), faults
