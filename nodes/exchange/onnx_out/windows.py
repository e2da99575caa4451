"""The ONNX forms of convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from ....engine.graph import BATCH, Value, ops
from .writer import OnnxWriter, Planar, rule

_FILTERS = 3, 2, 0, 1


class _Geometry(TypedDict):
    """The attributes of ONNX's operators on windows."""

    kernel_shape: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    pads: NotRequired[Sequence[int]]


def _geometry(window: ops.Window) -> _Geometry:
    pads = *window.before, *window.after
    return {"kernel_shape": window.size, "strides": window.stride, "dilations": window.dilation, "pads": pads}


@rule(ops.Convolve)
def convolve(op: ops.Convolve, writer: OnnxWriter, x: Value, filters: Value) -> str:
    return Planar(writer.graph("Conv", writer.planar(x), writer.arranged(filters, _FILTERS), **_geometry(op.window)))


@rule(ops.Depthwise)
def depthwise(op: ops.Depthwise, writer: OnnxWriter, x: Value, filters: Value) -> str:
    own = writer.arranged(filters, _FILTERS, (*op.window.size, 1, x.shape[3]))
    return Planar(writer.graph("Conv", writer.planar(x), own, group=x.shape[3], **_geometry(op.window)))


@rule(ops.ConvolveInputGradient)
def transposed(op: ops.ConvolveInputGradient, writer: OnnxWriter, x: Value, filters: Value) -> str:
    window = op.window
    spare = [
        (x.shape[1 + axis] - 1) * window.stride[axis] + window.reach[axis] - window.before[axis] - op.shape[1 + axis]
        for axis in (0, 1)
    ]
    geometry = _geometry(window) | {
        "pads": [*window.before, *(max(count, 0) for count in spare)],
        "output_padding": [max(-count, 0) for count in spare],
    }
    return Planar(writer.graph("ConvTranspose", writer.planar(x), writer.arranged(filters, _FILTERS), **geometry))


@rule(ops.MaxPool, ops.AveragePool)
def pool(op: ops.MaxPool | ops.AveragePool, writer: OnnxWriter, x: Value) -> str:
    graph, images, geometry = writer.graph, writer.planar(x), _geometry(op.window)
    largest = isinstance(op, ops.MaxPool)
    if any(pad >= size for pad, size in zip(geometry["pads"], op.window.size * 2, strict=True)):
        top, left, bottom, right = geometry.pop("pads")
        images = graph.pad(images, 4, {2: (top, bottom), 3: (left, right)}, -math.inf if largest else 0.0)
    if largest:
        return Planar(graph("MaxPool", images, **geometry))
    return Planar(graph("AveragePool", images, count_include_pad=1, **geometry))


@rule(ops.Patches)
def patches(op: ops.Patches | ops.Involve, writer: OnnxWriter, x: Value) -> str:
    graph, window = writer.graph, op.window
    height, width = (x.shape[1 + axis] + window.before[axis] + window.after[axis] for axis in (0, 1))

    def places(counts: tuple[int, int], apart: tuple[int, int]) -> Any:
        return np.add.outer(np.arange(counts[0]) * apart[0] * width, np.arange(counts[1]) * apart[1])

    corners, taps = places(window.positions(x.shape), window.stride), places(window.size, window.dilation)
    sides = {1 + axis: (window.before[axis], window.after[axis]) for axis in (0, 1)}
    padded = graph.pad(writer.plain(x), 4, sides, 0.0)
    pixels = graph.reshape(padded, (BATCH, height * width, x.shape[3]))
    return graph("Gather", pixels, graph("Add", corners[..., None], taps.reshape(-1)), axis=1)


@rule(ops.Involve)
def involve(op: ops.Involve, writer: OnnxWriter, x: Value, kernels: Value) -> str:
    graph, taps, positions = writer.graph, math.prod(op.window.size), math.prod(kernels.shape[1:3])
    groups = kernels.shape[3] // taps
    under = graph.reshape(patches(op, writer, x), (BATCH, positions, taps, groups, x.shape[3] // groups))
    factors = writer.arranged(kernels, (0, 1, 3, 2, 4), (BATCH, positions, groups, taps, 1))
    return graph.reshape(graph("ReduceSum", graph("Mul", under, factors), [2], keepdims=0), writer.call.output.shape)
