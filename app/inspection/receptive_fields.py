"""Which entries of an input can change one entry of a later value.

A mask of the entries that matter is carried backwards through the tensor graph, op by op. It follows the wiring and not
the weights, so it is the same for every sample and step. Masks are for a batch of one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.graph import Call, TensorGraph, Value, ops
from ...engine.graph.ops.arithmetic import Binary, Elementwise
from ...engine.graph.ops.windows import Pool

Mask = NDArray[np.bool_]
Area = tuple[slice, slice, slice]


def _any(mask: Mask, *axes: int) -> Mask:
    return np.asarray(mask.any(axis=axes, keepdims=True))


def _fitted(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """Bring a mask to a value's shape: merge the axes that the value was broadcast along, and fill those of size 1."""
    mask = np.asarray(mask.any(axis=tuple(range(max(mask.ndim - len(shape), 0)))))
    merged = [axis for axis in range(-mask.ndim, 0) if shape[axis] == 1]
    return np.broadcast_to(_any(mask, *merged), shape)


def _window_places(window: ops.Window, positions: Sequence[int]) -> Iterator[Area]:
    """For each place in the window, the pixels of the padded image that it visits."""

    def along(axis: int, place: int) -> slice:
        start = place * window.dilation[axis]
        return slice(start, start + (positions[axis] - 1) * window.stride[axis] + 1, window.stride[axis])

    for row, column in np.ndindex(*window.size):
        yield slice(None), along(0, row), along(1, column)


def _padded(window: ops.Window, image: Sequence[int], channels: int) -> tuple[Mask, Area]:
    """An empty mask of a padded image, and where the image lies in it."""
    (top, left), (bottom, right), (height, width) = window.before, window.after, image[1:3]
    padded = np.zeros((1, top + height + bottom, left + width + right, channels), bool)
    return padded, (slice(None), slice(top, top + height), slice(left, left + width))


def _under_windows(window: ops.Window, mask: Mask, image: Sequence[int]) -> Mask:
    """The pixels that the windows at the marked positions cover. The mask may have an axis for the window's places."""
    padded, inside = _padded(window, image, mask.shape[-1])
    for place, area in enumerate(_window_places(window, mask.shape[1:3])):
        padded[area] |= mask[:, :, :, place] if mask.ndim == 5 else mask
    return padded[inside]


def _covering_windows(window: ops.Window, mask: Mask, positions: Sequence[int]) -> Mask:
    """The positions whose windows cover a marked pixel, as a transposed convolution has them."""
    padded, inside = _padded(window, mask.shape, 1)
    padded[inside] = _any(mask, 3)
    return np.asarray(np.any([padded[area] for area in _window_places(window, positions)], axis=0))


def _through_product(op: ops.MatMul, mask: Mask, patterns: Sequence[Mask | None]) -> list[Mask]:
    """`patterns` says where a constant factor is not 0. That is how resizing takes only the neighbouring pixels."""
    flips = op.flip_left, op.flip_right
    left, right = (
        pattern.swapaxes(-1, -2) if flip and pattern is not None else pattern
        for pattern, flip in zip(patterns, flips, strict=True)
    )
    counts = mask.astype(np.float32)
    of_left = _any(mask, -1) if right is None else counts @ right.swapaxes(-1, -2) > 0
    of_right = _any(mask, -2) if left is None else left.swapaxes(-1, -2) @ counts > 0
    return [one.swapaxes(-1, -2) if flip else one for one, flip in zip((of_left, of_right), flips, strict=True)]


def _along(axis: int, start: int, stop: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


def _masks_of_inputs(call: Call, mask: Mask, patterns: dict[Value, Mask]) -> Sequence[Mask]:
    """Those of the first inputs, in shapes that broadcast. Any further input matters as a whole."""
    op, shapes = call.op, [value.type.bound(1) for value in call.inputs]
    match op:
        case ops.Reshape():
            return [mask.reshape(shapes[0])]
        case ops.Permute():
            return [mask.transpose(np.argsort(op.order))]
        case ops.Concatenate():
            edges = accumulate((shape[op.axis] for shape in shapes), initial=0)
            return [mask[_along(op.axis, start, stop)] for start, stop in pairwise(edges)]
        case ops.Slice():
            whole = np.zeros(shapes[0], bool)
            whole[_along(op.axis, op.start, op.stop)] = mask
            return [whole]
        case ops.Pad():
            return [mask[_along(op.axis, op.before, op.before + shapes[0][op.axis])]]
        case ops.Reduce():
            return [np.expand_dims(mask, op.axes)]
        case ops.Spread():
            return [np.asarray(mask.any(axis=op.axes))]
        case ops.Standardize():
            return [_any(mask, *op.axes)]
        case ops.Softmax() | ops.Project():
            return [_any(mask, -1)]
        case ops.MatMul():
            return _through_product(op, mask, [patterns.get(value) for value in call.inputs])
        case ops.Convolve():
            return [_under_windows(op.window, _any(mask, 3), shapes[0])]
        case ops.Depthwise() | ops.Patches() | Pool():
            return [_under_windows(op.window, mask, shapes[0])]
        case ops.Involve():
            return [_under_windows(op.window, mask, shapes[0]), _any(mask, 3)]
        case ops.ConvolveInputGradient():
            return [_covering_windows(op.window, mask, shapes[0][1:3])]
        case Binary() | Elementwise():
            return [mask] * len(shapes)
    return []


def receptive_field(graph: TensorGraph, value: Value, entry: tuple[Any, ...], port: str) -> Mask:
    """Mark the pixels of the images at an input port that can change an entry of a value, as height×width.

    `entry` indexes the value without its batch axis.
    """
    images = next(call.output for call in graph.calls if isinstance(call.op, ops.Input) and call.op.name == port)
    affected, patterns = {images}, dict[Value, Mask]()
    for call in graph.calls:
        if not affected.isdisjoint(call.inputs):
            affected.update(call.outputs)
        elif isinstance(call.op, ops.Constants):
            patterns[call.output] = np.array(call.op.values) != 0
        elif isinstance(call.op, ops.Reshape) and call.inputs[0] in patterns:
            patterns[call.output] = patterns[call.inputs[0]].reshape(call.output.type.bound(1))

    masks = {value: np.zeros(value.type.bound(1), bool)}
    masks[value][0][entry] = True
    for call in reversed(graph.calls):
        reached = [output for output in call.outputs if output in masks and output is not images]
        if not reached:
            continue
        mask = masks[reached[0]]
        # There are rules for an op's first output alone.
        found = _masks_of_inputs(call, mask, patterns) if reached == [call.output] else []
        for place, given in enumerate(call.inputs):
            if given in affected:
                own = found[place] if place < len(found) else np.asarray(any(masks[one].any() for one in reached))
                masks[given] = _fitted(own, given.type.bound(1)) | masks.get(given, False)
        for output in reached:
            del masks[output]
    return np.asarray(masks.get(images, np.zeros(images.type.bound(1), bool))[0].any(axis=2))
