"""Operators that move, cut, join or reduce values along axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise

import numpy as np

from ....engine.errors import GradwireError
from ....engine.graph import Shape
from .context import FAR, ConverterContext, converts, parameter, short_float
from .draft import DraftPort, add_node
from .layout import Tensor, flat_indices, framed
from .pointwise import broadcast, combine, formula

_MAX_SLICES = 16
_MAX_SELECTION = 2**22
"""The values of a matrix of 0 and 1 that picks from an axis."""
_REVERSAL = "Reverse the steps"
_NAMED_AXES = {2: ("steps",), 3: ("height", "width")}
_REDUCTIONS = {
    "ReduceSum": ("", "sum", ""),
    "ReduceMean": ("", "mean", ""),
    "ReduceMax": ("", "max", ""),
    "ReduceMin": ("", "min", ""),
    "ReduceL1": ("abs(x)", "sum", ""),
    "ReduceL2": ("x ** 2", "sum", "sqrt(x)"),
    "ReduceSumSquare": ("x ** 2", "sum", ""),
    "ReduceLogSum": ("", "sum", "log(x)"),
}


def resized(shape: Sequence[int], axis: int, size: int) -> Shape:
    """Return a shape with another size on one axis."""
    return (*shape[:axis], size, *shape[axis + 1 :])


@converts("Reshape", "allowzero shape")
def _reshape(context: ConverterContext) -> Tensor:
    x, shape = context.tensor(), context.integers(1, "shape") or []
    if not context.get("allowzero"):
        shape = [size or x.shape[axis] for axis, size in enumerate(shape)]
    if context.batch > 1 and shape and shape[0] > 0 and shape[0] % context.batch == 0:
        shape[0] //= context.batch
    return x.reshape(shape)


@converts("Flatten", "axis")
def _flatten(context: ConverterContext) -> Tensor:
    x = context.tensor()
    return x.reshape((math.prod(x.shape[: context.get("axis", 1)]), -1))


@converts("Squeeze", "axes")
def _squeeze(context: ConverterContext) -> Tensor:
    x, axes = context.tensor(), context.integers(1, "axes")
    if not axes and context.batch != 1 and x.shape[0] == 1:  # The batch is 1 only while it is traced.
        return x.reshape((1, *(size for size in x.shape if size > 1)))
    return x.reshape(np.squeeze(x.places, tuple(axes) if axes else None).shape)


@converts("Unsqueeze", "axes")
def _unsqueeze(context: ConverterContext) -> Tensor:
    x = context.tensor()
    return x.reshape(np.expand_dims(x.places, context.integers(1, "axes") or []).shape)


@converts("Transpose", "perm")
def _transpose(context: ConverterContext) -> Tensor:
    x = context.tensor()
    return x.transpose(context.get("perm", range(x.ndim)[::-1]))


@converts("DepthToSpace", "blocksize mode")
def _depth_to_space(context: ConverterContext) -> Tensor:
    x, block = context.tensor(), context.get("blocksize")
    count, _, height, width = x.shape
    if context.require("mode", "DCR", "CRD") == "DCR":
        x = x.reshape((count, block, block, -1, height, width)).transpose((0, 3, 4, 1, 5, 2))
    else:
        x = x.reshape((count, -1, block, block, height, width)).transpose((0, 1, 4, 2, 5, 3))
    return x.reshape((count, -1, height * block, width * block))


@converts("SpaceToDepth", "blocksize mode")
def _space_to_depth(context: ConverterContext) -> Tensor:
    x, block = context.tensor(), context.get("blocksize")
    count, channels, height, width = x.shape
    order = (0, 3, 5, 1, 2, 4) if context.require("mode", "DCR", "CRD") == "DCR" else (0, 1, 3, 5, 2, 4)
    x = x.reshape((count, channels, height // block, block, width // block, block)).transpose(order)
    return x.reshape((count, -1, height // block, width // block))


def concatenated(parts: Sequence[Tensor], axis: int) -> Tensor:
    """Join tensors along an axis."""
    if len(parts) == 1:
        return parts[0]
    lead = next((part for part in parts if part.link.part.type != "parameter"), parts[0])
    if any(resized(part.shape, axis, 0) != resized(lead.shape, axis, 0) for part in parts):
        raise ValueError("its inputs differ in shape")
    frame = lead.frame([axis])
    frame = frame if len(frame) in _NAMED_AXES else lead.ending_in(axis)
    name = "channels" if frame[-1] == axis else _NAMED_AXES[len(frame)][frame.index(axis)]
    shape = resized(lead.shape, axis, sum(part.shape[axis] for part in parts))
    links = [
        parameter(framed(part.link.part.weights["weight"].reshape(-1)[part.places], frame)[None]).link
        if part.link.part.type == "parameter"
        else part.in_frame(frame)
        for part in parts
    ]
    link = add_node("concatenate", links, tuple(shape[one] for one in frame), inputs=len(links), axis=name)
    return Tensor.on(link, shape, frame)


@converts("Concat", "axis")
def _concat(context: ConverterContext) -> Tensor:
    parts = [context.tensor(place) for place in range(len(context.inputs)) if context.operand(place).size]
    return concatenated(parts, context.axis(context.get("axis", 1), parts[0].ndim))


def sliced(x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    """Take the range `start:stop` of an axis."""
    if (start, stop) == (0, x.shape[axis]):
        return x
    frame = x.frame([axis])
    link, place = x.in_frame(frame), frame.index(axis)
    if place == 0 and stop - start == 1 and (forward := unreversed(link)):
        link, start, stop = forward, x.shape[axis] - stop, x.shape[axis] - start
    shape, own_axis = resized(link.shape, place, stop - start), -1 if place == len(frame) - 1 else place
    link = link.then("slice", shape, axis=own_axis, start=start, stop=stop % x.shape[axis])
    return Tensor.on(link, resized(x.shape, axis, stop - start), frame)


def _selected(link: DraftPort, places: Sequence[int]) -> DraftPort:
    """Take these rows of a wire of two axes, by a product with a frozen matrix of 0 and 1."""
    if len(places) * link.shape[0] > _MAX_SELECTION:
        raise GradwireError(f"{len(places):,} scattered indices among {link.shape[0]:,}")
    matrix = np.zeros((1, len(places), link.shape[0]), np.float32)
    matrix[0, np.arange(len(places)), places] = 1
    return add_node("matmul", [parameter(matrix, frozen=True).link, link], (len(places), link.shape[1]))


def backwards(link: DraftPort) -> DraftPort:
    """Reverse the steps of a sequence."""
    return unreversed(link) or _selected(link, range(link.shape[0])[::-1]).titled(_REVERSAL)


def unreversed(link: DraftPort) -> DraftPort | None:
    """Return the sequence that a wire is the reverse of, if it is one. Reading that backwards saves the reversal."""
    return link.part.inputs[1] if link.part.label == _REVERSAL else None


def _along_first(x: Tensor, axis: int, change: Callable[[DraftPort], DraftPort]) -> Tensor:
    """Change a tensor along an axis, with a function of a wire that has that axis first and all others second."""
    order = [axis, *(other for other in range(x.ndim) if other != axis)]
    moved = x.transpose(order)
    link = change(moved.reshape((x.shape[axis], -1)).in_frame((0, 1)))
    return Tensor(link, flat_indices((link.shape[0], *moved.shape[1:]))).transpose(np.argsort(order).tolist())


@converts("ReverseSequence", "batch_axis time_axis")
def _reverse_sequence(context: ConverterContext) -> Tensor:
    x, axis = context.tensor(), context.get("time_axis", 0)
    if np.any(context.constant(1, "sequence_lens") != x.shape[axis]):
        context.refuse("sequence_lens that differ")
    return _along_first(x, axis, backwards)


def picked(context: ConverterContext, x: Tensor, axis: int, places: Sequence[int]) -> Tensor:
    """Gather these indices of an axis, as contiguous slices side by side if there are few of those."""
    if not places:
        context.refuse("an empty result")
    edges = [0, *(np.flatnonzero(np.diff(places) != 1) + 1).tolist(), len(places)]
    if len(edges) > _MAX_SLICES + 1:
        return _along_first(x, axis, partial(_selected, places=places))
    return concatenated([sliced(x, axis, places[first], places[end - 1] + 1) for first, end in pairwise(edges)], axis)


@converts("Slice", "starts ends axes")
def _slice(context: ConverterContext) -> Tensor:
    x, starts, ends = context.tensor(), context.integers(1, "starts") or [], context.integers(2, "ends") or []
    axes, steps = context.integers(3, "axes") or range(len(starts)), context.integers(4, "steps") or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        axis = context.axis(axis, x.ndim)
        size = x.shape[axis]
        places = range(size)[max(start, -size) : end : step]
        if step > 1 and len(places) > 1 and size % step == 0:
            parted = x.reshape((*x.shape[:axis], size // step, step, *x.shape[axis + 1 :]))
            row, column = divmod(places[0], step)
            parted = sliced(sliced(parted, axis + 1, column, column + 1), axis, row, row + len(places))
            x = parted.reshape(resized(x.shape, axis, len(places)))
        else:
            x = picked(context, x, axis, places)
    return x


@converts("Split", "axis split num_outputs")
def _split(context: ConverterContext) -> list[Tensor]:
    x, count = context.tensor(), len(context.node.output)
    axis = context.axis(context.get("axis", 0), x.ndim)
    size = x.shape[axis]
    sizes = context.integers(1, "split") or [-(-size // count)] * count
    edges = [min(edge, size) for edge in accumulate(sizes, initial=0)]
    return [picked(context, x, axis, range(start, stop)) for start, stop in pairwise(edges)]


@converts("Gather", "axis")
def _gather(context: ConverterContext) -> Tensor:
    indices, x = context.constant(1, "indices"), context.tensor()
    axis = context.axis(context.get("axis", 0), x.ndim)
    found = picked(context, x, axis, np.arange(x.shape[axis])[indices.reshape(-1)].tolist())
    return found.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


@converts("GatherND", "batch_dims")
def _gather_nd(context: ConverterContext) -> Tensor:
    context.require("batch_dims", 0)
    indices, x = context.constant(1, "indices"), context.tensor()
    leading, rest = x.shape[: indices.shape[-1]], x.shape[indices.shape[-1] :]
    places = flat_indices(leading)[tuple(np.moveaxis(indices, -1, 0))]
    found = picked(context, x.reshape((-1, *rest)), 0, places.reshape(-1).tolist())
    return found.reshape((*indices.shape[:-1], *rest))


@converts("Tile")
def _tile(context: ConverterContext) -> Tensor:
    x = context.tensor()
    for axis, count in enumerate(context.integers(1, "repeats") or []):
        if 0 < count <= _MAX_SLICES:
            x = concatenated([x] * count, axis)
        elif count > 0 and x.shape[axis] == 1:
            x = broadcast(x, resized(x.shape, axis, count))
        else:
            context.refuse(f"repeats = {count}")
    return x


def padded(x: Tensor, axis: int, before: int, after: int, value: float = 0.0) -> Tensor:
    """Pad an axis with a constant."""
    if not before and not after:
        return x
    frame, size = x.frame([axis]), before + x.shape[axis] + after
    link, place = x.in_frame(frame), frame.index(axis)
    link = link.then("pad", resized(link.shape, place, size), axis=place, before=before, after=after, value=value)
    return Tensor.on(link, resized(x.shape, axis, size), frame)


@converts("Pad", "mode pads value")
def _pad(context: ConverterContext) -> Tensor:
    x, pads = context.tensor(), context.integers(1, "pads") or []
    mode = context.require("mode", "constant", "reflect", "edge", "wrap")
    value = short_float(np.clip(context.constant(2, "value", 0), -FAR, FAR).item())
    axes = context.integers(3, "axes") or range(x.ndim)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        axis = context.axis(axis, x.ndim)
        size = x.shape[axis]
        x = picked(context, x, axis, range(max(-before, 0), size - max(-after, 0)))
        before, after = max(before, 0), max(after, 0)
        if mode == "constant":
            x = padded(x, axis, before, after, value)
        elif max(before, after) > size + _MAX_SLICES:
            context.refuse(f"mode = {mode} with pads that are longer than the axis")
        else:
            x = picked(context, x, axis, np.pad(np.arange(x.shape[axis]), (before, after), mode).tolist())
    return x


def reduced(x: Tensor, operation: str, axes: Sequence[int]) -> Tensor:
    """Reduce some axes by "sum", "mean", "max" or "min". The axes stay, with size 1."""
    shape, frame = [1 if axis in axes else size for axis, size in enumerate(x.shape)], x.frame()
    places = [place for place, axis in enumerate(frame) if axis in axes]
    if not places:
        return x
    link, left = x.in_frame(frame), tuple(axis for axis in frame if axis not in axes)
    result = tuple(shape[axis] for axis in left) or (1,)
    if operation in ("mean", "max") and len(frame) == 3 and places == [0, 1]:
        return Tensor.on(link.then(f"global_{'max' if operation == 'max' else 'average'}_pool", result), shape, left)
    if left and places[-1] == len(frame) - 1:  # It will be broadcast, or squeezed at no cost.
        kept = tuple(shape[axis] for axis in frame)
        return Tensor.on(link.then("reduce", kept, operation=operation, axes=places, keep=True), shape, frame)
    return Tensor.on(link.then("reduce", result, operation=operation, axes=places), shape, left)


@converts(" ".join(_REDUCTIONS) + " ReduceLogSumExp ReduceProd", "axes keepdims noop_with_empty_axes")
def _reduce(context: ConverterContext) -> Tensor:
    x, kind = context.tensor(), context.node.op_type
    axes = [context.axis(axis, x.ndim) for axis in context.integers(1, "axes") or ()]
    axes = axes or ([] if context.get("noop_with_empty_axes") else list(range(x.ndim)))
    if kind == "ReduceLogSumExp":
        peak = reduced(x, "max", axes)
        x = combine("Add", formula(reduced(formula(combine("Sub", x, peak), "exp(x)"), "sum", axes), "log(x)"), peak)
    elif kind == "ReduceProd":
        for axis in axes:
            if x.shape[axis] > _MAX_SLICES:
                context.refuse(f"over {_MAX_SLICES} factors")
            x = reduce(partial(combine, "Mul"), [sliced(x, axis, place, place + 1) for place in range(x.shape[axis])])
    else:
        before, operation, after = _REDUCTIONS[kind]
        x = reduced(formula(x, before) if before else x, operation, axes)
        x = formula(x, after) if after else x
    if context.get("keepdims", 1):
        return x
    return x.reshape([size for axis, size in enumerate(x.shape) if axis not in axes])


@converts("GlobalAveragePool GlobalMaxPool")
def _global_pool(context: ConverterContext) -> Tensor:
    x = context.tensor()
    return reduced(x, "max" if "Max" in context.node.op_type else "mean", range(2, x.ndim))
