"""A node's weights as a picture."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runs.diagnostics.layer_stats import main_weights
from .pictures import DETAIL, Picture
from .probe import ActivationProbe

_MATRIX_SIDE, _MAX_TILES, _MAX_CHANNELS = 256, 128, 16


def _filters(values: NDArray[Any], note: str, what: str) -> Picture:
    """A tile for each filter or, where it is neither grey nor in colour, for each of its first input channels."""
    tiles, channels = np.moveaxis(values, 3, 0), 1
    if tiles.shape[3] in (1, 3):
        tiles = tiles[:_MAX_TILES]
        labels = tuple(f"{what} {place + 1}" for place in range(len(tiles)))
        note += f". The first {len(tiles)}" if len(tiles) < values.shape[3] else ""
    else:
        channels = min(tiles.shape[3], _MAX_CHANNELS)
        some = np.moveaxis(tiles[: _MAX_TILES // channels, ..., :channels], 3, 1)
        labels = tuple(f"{what} {one + 1}, channel {channel + 1}" for one, channel in np.ndindex(*some.shape[:2]))
        tiles = some.reshape(-1, *tiles.shape[1:3], 1)
        if tiles.size < values.size:
            note += f". The first {len(some)} {what.lower()}s, over {channels} channels"
    return Picture("filters", tiles, channels, labels=labels, note=note, quantity="Weight")


def weights_picture(probe: ActivationProbe, path: str) -> Picture | None:
    """Picture a node's main weights. Filters are tiles, and so is the matrix of a layer that reads pixels."""
    if not (name := main_weights(probe.setup, path)):
        return None
    values, owner = probe.weights(name), name.rpartition("/")[0]
    note = f"{name.removeprefix(f'{path}/')}, {'×'.join(map(str, values.shape))}"
    images = [field.shape for field in probe.schema.inputs if field.pixels]
    is_first = not any(probe.nodes[other].states for other in probe.upstream(owner) - {owner})
    if values.ndim == 2 and images and len(values) == math.prod(images[0]) and is_first:
        return _filters(values.reshape(*images[0], -1), note, "Unit")
    if values.ndim == 4:
        return _filters(values, note, "Filter")
    if values.ndim == 1:
        return Picture("bars", values[: DETAIL["bars"]], 0, note=note, quantity="Weight")
    matrix = values.reshape(-1, values.shape[-1]).T
    down, across = (math.ceil(side / _MATRIX_SIDE) for side in matrix.shape)
    note += ", subsampled" if down * across > 1 else ""
    axes = ("Token", "Feature") if probe.nodes[owner].settings.name == "embedding" else ("Input", "Unit")
    return Picture("matrix", matrix[::down, ::across], 0, note=note, axes=axes, quantity="Weight", skip=(down, across))
