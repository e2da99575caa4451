"""Matrix products, and the recurrent layers that are made of them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .context import ConverterContext, Operand, converts, parameter
from .draft import DraftPort, add_node
from .layout import Tensor, flat_indices
from .pointwise import combine, widened_to

_GATES = {"RNN": [0], "GRU": [1, 0, 2], "LSTM": [0, 2, 3, 1]}
"""For each of our gates, ONNX's."""
_ACTIVATIONS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}


def dense(x: Tensor, matrix: NDArray[Any]) -> Tensor:
    """Multiply a tensor's last axis by a matrix, as a Dense node with no bias."""
    if x.shape[-1] != len(matrix):
        raise ValueError(f"its matrix takes {len(matrix)} features, but gets {x.shape[-1]}")
    (link, order, frame), units = x.along(x.ndim - 1), matrix.shape[1]
    link = link.then("dense", (*link.shape[:-1], units), units=units, bias=False).holding(weight=matrix[order])
    return Tensor.on(link, (*x.shape[:-1], units), frame or (x.ndim - 1,))


def _swapped(x: Any) -> Any:
    return x.transpose((*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def _product(left: Operand, right: Operand) -> Tensor:
    """Of two with two axes or more."""
    if isinstance(left, Tensor) and not isinstance(right, Tensor) and right.ndim == 2:
        return dense(left, right)
    if isinstance(right, Tensor) and not isinstance(left, Tensor) and left.ndim == 2:
        result: Tensor = _swapped(dense(_swapped(right), left.T))
        return result
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"{list(left.shape)} and {list(right.shape)} cannot be multiplied")
    shape = (*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1])
    frame = tuple(axis for axis, size in enumerate(shape) if size > 1 or axis >= len(shape) - 2)
    flipped, links, settings = (*frame[:-2], frame[-1], frame[-2]), list[DraftPort](), {}
    for side, operand in (("left", left), ("right", right)):
        wide = widened_to(operand, len(shape))
        tensor = wide if isinstance(wide, Tensor) else parameter(wide)
        settings[f"transpose_{side}"] = flips = tensor.lies_in(flipped) and not tensor.lies_in(frame)
        links.append(tensor.in_frame(flipped if flips else frame))
    return Tensor.on(add_node("matmul", links, tuple(shape[axis] for axis in frame), **settings), shape, frame)


@converts("MatMul")
def _matmul(context: ConverterContext) -> Tensor:
    left, right = context.operand(0), context.operand(1)
    found = _product(widened_to(left, 2), right.reshape((-1, 1)) if right.ndim == 1 else right)
    *shape, rows, columns = found.shape
    shape += [size for size, operand in ((rows, left), (columns, right)) if operand.ndim > 1]
    return found.reshape(shape)


@converts("Gemm", "alpha beta transA transB broadcast")
def _gemm(context: ConverterContext) -> Tensor:
    left, right, offset = context.operand(0), context.operand(1), context.given(2)
    if context.opset < 7 and left.ndim > 2:
        left = left.reshape((left.shape[0], -1))
    left, right = _swapped(left) if context.get("transA") else left, _swapped(right) if context.get("transB") else right

    def scaled(operand: Operand, name: str) -> Operand:
        if (factor := context.get(name, 1)) == 1:
            return operand
        return combine("Mul", operand, np.array(factor)) if isinstance(operand, Tensor) else operand * factor

    if not isinstance(left, Tensor) and not isinstance(right, Tensor):
        left = parameter(left)
    found = _product(left, scaled(right, "alpha"))
    if offset is None:
        return found
    offset, part = scaled(offset, "beta"), found.link.part
    if part.type == "dense" and isinstance(left, Tensor) and not isinstance(offset, Tensor) and offset.size == 1:
        part.settings["bias"], part.weights["bias"] = True, np.full(found.shape[1], offset.item())
        return found
    return combine("Add", found, offset)


@converts("RNN GRU LSTM", "activations direction hidden_size layout linear_before_reset input_forget")
def _recurrent(context: ConverterContext) -> list[Tensor]:
    x, kind, batch_first = context.tensor(), context.node.op_type, context.require("layout", 0, 1)
    direction = context.require("direction", "forward", "reverse", "bidirectional")
    ends = {"forward": [""], "reverse": ["_backward"], "bidirectional": ["", "_backward"]}[direction]
    ways, steps = len(ends), x.shape[batch_first]
    others = [["Relu"] * ways] if kind == "RNN" else []
    activations = context.require("activations", _ACTIVATIONS[kind] * ways, *others)
    context.require("input_forget", 0)
    if kind == "GRU" and not context.get("linear_before_reset"):
        context.refuse("linear_before_reset = 0")
    if x.shape[1 - batch_first] != 1:
        context.refuse(f"{x.shape[1 - batch_first]} sequences within one sample")
    if np.any(context.constant(4, "sequence_lens", steps) != steps):
        context.refuse("sequence_lens that differ")
    if np.any(context.constant(7, "P", 0)):
        context.refuse("peepholes P")
    matrices, inner = context.constant(1, "W"), context.constant(2, "R")
    units, gates = inner.shape[2], _GATES[kind]
    biases = context.constant(3, "B", np.zeros((ways, 2 * len(gates) * units))).reshape(ways, 2, len(gates), units)

    def ours(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values.reshape(len(gates), units, -1)[gates].reshape(len(gates) * units, -1).T)

    weights = {}
    for way, end in enumerate(ends):
        bias = biases[way].sum(axis=0)
        if kind == "GRU":
            bias[2], weights[f"inner_bias{end}"] = biases[way, :, 2]
        weights |= {f"weight{end}": ours(matrices[way]), f"state_weight{end}": ours(inner[way])}
        weights[f"bias{end}"] = ours(bias)[0]

    firsts = [context.given(5), context.given(6)] if kind == "LSTM" else [context.given(5)]
    links = [x.in_frame((batch_first, 2))]
    if any(isinstance(first, Tensor) or (first is not None and first.any()) for first in firsts):
        for first in firsts:
            start = np.zeros(ways * units) if first is None else first
            if not isinstance(start, Tensor):
                start = parameter(start.reshape(-1))
            links.append(start.reshape((ways * units,)).in_frame((0,)))
    settings = {"activation": "relu"} if "Relu" in activations else {}
    only_last = not context.used[0] and not any(context.used[2:])
    link = add_node(
        kind.lower(),
        links,
        (ways * units,) if only_last else (steps, ways * units),
        units=units,
        direction={"reverse": "backward", "bidirectional": "both"}.get(direction, direction),
        returns="last" if only_last else "all",
        state_in=len(links) > 1,
        state_out=not only_last and any(context.used[1:]),
        **settings,
    ).holding(**weights)
    every = (1, steps, ways, units) if batch_first else (steps, ways, 1, units)
    last = (1, ways, units) if batch_first else (ways, 1, units)
    ports = ["output" if only_last else "state", "memory"]
    states = [Tensor(DraftPort(link.part, (ways * units,), port), flat_indices(last)) for port in ports]
    return [Tensor(link, flat_indices(every)), *states]
