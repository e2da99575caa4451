"""A file's inputs and outputs: which axis is the batch, where the channels are, and what the free sizes become."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import onnx

from ....engine.errors import GradwireError
from ...data.sources.described import NumberType, TensorConvention
from .context import Unsupported
from .draft import DraftPort
from .layout import Tensor, channels_last, flat_indices
from .reading import OnnxFile

InputShapes = Mapping[str, Sequence[int]]
"""By input, or under "" for the only one, a whole shape with the batch."""

_FREE_SIDE, _FREE_SIZE = 224, 32
_CHANNELS_FIRST = frozenset(
    """Conv ConvTranspose MaxPool AveragePool GlobalAveragePool GlobalMaxPool BatchNormalization InstanceNormalization
    GroupNormalization LRN DepthToSpace SpaceToDepth""".split()  # noqa: SIM905
)
_REORDERING = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "MatMul", "Shape", "RNN", "GRU", "LSTM")


def _dims(value: onnx.ValueInfoProto) -> list[int | str]:
    """A free size is its name."""
    dims = value.type.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param for dim in dims]


def _type_of(value: onnx.ValueInfoProto) -> str:
    if not value.type.HasField("tensor_type"):
        return (value.type.WhichOneof("value") or "unknown").removesuffix("_type")
    code = value.type.tensor_type.elem_type
    name = onnx.TensorProto.DataType.Name(code).lower() if code in onnx.TensorProto.DataType.values() else "unknown"
    return {"float": "float32", "double": "float64"}.get(name, name)


def _readers(original: OnnxFile, name: str) -> list[onnx.NodeProto]:
    return [node for node in original.model.graph.node if name in node.input]


def _batch_axis(original: OnnxFile, value: onnx.ValueInfoProto) -> int | None:
    dims = _dims(value)
    if named := [axis for axis, size in enumerate(dims) if "batch" in str(size).lower()]:
        return named[0]
    for node in _readers(original, value.name):
        if node.op_type in ("RNN", "GRU", "LSTM") and len(dims) == 3:
            return 0 if any(one.name == "layout" and one.i for one in node.attribute) else 1
    return 0 if len(dims) > 1 or (dims and isinstance(dims[0], str)) else None


def fixed_batch(original: OnnxFile) -> int | None:
    """Return the batch size that the inputs declare: 0 if it is free, and None if they have none in common."""
    sizes = set()
    for value in original.inputs:
        if (axis := _batch_axis(original, value)) is None:
            return None if value.type.tensor_type.HasField("shape") else 0
        size = _dims(value)[axis]
        sizes.add(0 if isinstance(size, str) else size)
    if len(sizes) == 1:
        return sizes.pop()
    return 1 if sizes == {0, 1} else None


def _has_channels_first(original: OnnxFile, name: str, sizes: Sequence[int]) -> bool:
    reached = {name}
    for node in original.model.graph.node:
        if reached.intersection(node.input):
            if node.op_type in _CHANNELS_FIRST:
                return len(sizes) > 1
            reached.update(() if node.op_type in _REORDERING else node.output)
    return len(sizes) == 3 and sizes[0] in (1, 3) and sizes[2] > 4


def refused_inputs(original: OnnxFile) -> list[str]:
    """Describe each input that cannot be imported, for its type or because it is empty."""
    found = []
    for value in original.inputs:
        kind, is_cast = _type_of(value), all(node.op_type == "Cast" for node in _readers(original, value.name))
        if kind not in get_args(NumberType) or (kind == "uint8" and not is_cast):
            found.append(f'the input "{value.name[:80]}" of {kind}')
        elif 0 in _dims(value):
            found.append(f'the empty input "{value.name[:80]}"')
    return found


def input_conventions(
    original: OnnxFile, given: InputShapes, batched: bool, notices: list[str]
) -> list[TensorConvention]:
    """Determine each input's sizes, batch axis and layout. Guessed sizes are reported in `notices`."""
    names = [value.name for value in original.inputs]
    if not names:
        raise Unsupported(f"{original.name} has no input that its outputs depend on. Choose a network that takes data.")
    known = {*names, ""} if len(names) == 1 else set(names)
    if strays := given.keys() - known:
        raise GradwireError(f'There is no input "{min(strays)}". Write NAME=SIZES with one of {", ".join(names)}.')
    found = []
    for value in original.inputs:
        dims, chosen = _dims(value), given.get(value.name, given.get(""))
        has_shape = value.type.tensor_type.HasField("shape")
        if not has_shape and chosen is None:
            raise GradwireError(f'The input "{value.name}" declares no shape. Give one, such as --shape 1x3x224x224.')
        axis = (_batch_axis(original, value) if has_shape else 0) if batched else None
        dims = dims if has_shape else [""] * len(chosen or ())
        if chosen is None:
            guess = _FREE_SIDE if len(dims) == 4 else _FREE_SIZE
            chosen = [size if isinstance(size, int) else guess for size in dims]
            is_guess = any(isinstance(size, str) for place, size in enumerate(dims) if place != axis)
        else:
            fixed = [(place, size) for place, size in enumerate(dims) if isinstance(size, int) and place != axis]
            if len(chosen) != len(dims) or any(chosen[place] != size for place, size in fixed):
                declared = "×".join(str(size or "?") for size in dims)
                raise GradwireError(f'The input "{value.name}" is {declared}. Give a shape that matches.')
            is_guess = False
        sizes = tuple(size for place, size in enumerate(chosen) if place != axis)
        layout = "channels_first" if axis == 0 and _has_channels_first(original, value.name, sizes) else "channels_last"
        text = TensorConvention(value.name, sizes, axis).text
        found.append(TensorConvention.parse(value.name, text, layout, _type_of(value)))
        if is_guess:
            notices.append(
                f'The input "{value.name}" has dynamic sizes, and is assumed to be {text}. '
                "Use --shape to choose others."
            )
    return found


def input_tensor(link: DraftPort, convention: TensorConvention) -> Tensor:
    """Return an output of the Input node as the original's input tensor."""
    return Tensor(link, convention.outward(flat_indices((1, *convention.shape))))


def _inferred_dims(original: OnnxFile, name: str) -> list[int | str]:
    try:
        outputs = onnx.shape_inference.infer_shapes(original.model).graph.output
    except (onnx.shape_inference.InferenceError, ValueError):
        return []
    return next(_dims(value) for value in outputs if value.name == name)


def output_wire(
    original: OnnxFile, x: Tensor, value: onnx.ValueInfoProto, batched: bool
) -> tuple[DraftPort, TensorConvention]:
    """Return the wire for an Output node, and how the original lays that output out."""
    dims, kind = _dims(value), _type_of(value)
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    if batched and not dims and len(ones) > 1 and ones[0]:
        dims = _inferred_dims(original, value.name)
    varying = [axis for axis in ones if len(dims) == x.ndim and dims[axis] != 1]
    named = [axis for axis in varying if "batch" in str(dims[axis]).lower()]
    if batched and not ones:
        x = x.reshape((1, *x.shape))
    axis = (named or varying or ones or [0])[0] if batched else None
    sizes = tuple(size for place, size in enumerate(x.shape) if place != axis)
    convention = TensorConvention(value.name, sizes, axis, dtype=kind if kind in get_args(NumberType) else "float32")
    if axis == 0 and x.ndim > 2 and x.lies_in(channels_last(x.ndim)):
        return x.link, replace(convention, layout="channels_first")
    if np.array_equal(x.places, flat_indices(x.shape)):
        return x.link, convention
    return x.in_frame(tuple(place for place in range(x.ndim) if place != axis)), convention
