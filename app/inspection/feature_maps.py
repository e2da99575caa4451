"""One feature map at full size, and an involution's kernels, each at the pixel that the user has chosen."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...nodes.library.image_blocks import ApplyKernels
from ...nodes.runtime.cards import visible_channels
from .focus import Focus
from .pictures import Picture
from .probe import ActivationProbe
from .receptive_fields import receptive_field
from .try_it import EncodedSample

_MAX_KERNELS = 16


def enlarged(maps: Picture, focus: Focus) -> Picture:
    """Pick the chosen one of some feature maps, or of an image's channels."""
    values = maps.values[0] if maps.kind == "image" else maps.values
    channel = (focus.channel or 0) % values.shape[2]
    name = maps.names[channel] if maps.names else f"Channel {channel + 1}"
    return replace(maps, kind="map", values=values[..., channel], total=values.shape[2], names=(name,), channel=channel)


def _extent_text(field: NDArray[np.bool_]) -> str:
    if not field.any():
        return "only padding"
    if field.all():
        return "the whole image"
    extent = [int(np.ptp(places)) + 1 for places in np.nonzero(field)]
    box = f"{extent[0]}×{extent[1]}"
    return f"{box} pixels" if field.sum() == math.prod(extent) else f"{field.sum():,} pixels within {box}"


def with_receptive_field(
    probe: ActivationProbe, path: str, picture: Picture, focus: Focus, sample: EncodedSample
) -> Picture:
    """Add the input image to a node's enlarged map, with the pixels that the chosen one depends on."""
    output = probe.output(path)
    ports = probe.inputs_of(output)
    port = next((field.port for field in probe.schema.inputs if field.pixels and field.port in ports), None)
    if port is None or output.shape[1:3] != picture.values.shape:
        return picture
    row, column = focus.pixel_in(picture.values.shape)
    # A loss's probabilities are not the channels of its scores.
    is_own = output.shape[3:] == (picture.total,) and path not in probe.setup.analysis.losses
    entry = (row, column, picture.channel) if is_own else (row, column)
    trace = partial(receptive_field, probe.network.graph, output, entry, port)
    field = probe.cached("receptive field", trace, key=(path, entry))
    image = sample.batch[port][0]
    return replace(
        picture,
        beneath=visible_channels(image),
        pixel=(row, column),
        receptive_field=field,
        note=f"Receptive field of row {row + 1}, column {column + 1}: {_extent_text(field)}",
    )


def kernels(probe: ActivationProbe, path: str, focus: Focus, sample: EncodedSample) -> Picture:
    """Picture the kernels that an involution makes at the chosen pixel."""
    node = probe.nodes[path]
    assert isinstance(node.settings, ApplyKernels)
    values = (probe.network.values[wire.source][wire.source_port] for wire in node.wires)
    given, made = (probe.value(value, sample.batch)[0] for value in values)
    (row, column), stride = focus.pixel_in(made.shape), node.settings.stride
    tiles = made[row, column].reshape(-1, *node.settings.kernel, 1)[:_MAX_KERNELS]
    return Picture(
        "kernels",
        tiles,
        0,
        labels=tuple(f"Group {group + 1}" for group in range(len(tiles))),
        beneath=np.abs(given[:: stride[0], :: stride[1]]).mean(axis=2),
        note=f"Each group's kernel at row {row + 1}, column {column + 1}",
        quantity="Weight",
        pixel=(row, column),
    )
