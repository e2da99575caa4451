"""Activations and arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from onnx import TensorProto

from .context import FAR, ConverterContext, Operand, converts, parameter, short_float
from .draft import DraftPort, add_node
from .layout import Frame, Tensor, flat_indices, framed

_NODES = {"Relu": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh", "Softplus": "softplus", "Mish": "mish"}
_FORMULAS = {
    "Abs": "abs(x)",
    "Cos": "cos(x)",
    "Exp": "exp(x)",
    "HardSwish": "x * min(relu(x + 3), 6) / 6",
    "Log": "log(x)",
    "Neg": "-x",
    "Reciprocal": "x ** -1",
    "Sign": "sign(x)",
    "Sin": "sin(x)",
    "Softsign": "x / (1 + abs(x))",
    "Sqrt": "sqrt(x)",
}
_OPERATIONS = {
    "Add": ("add", "{} + {}"),
    "Sub": ("subtract", "{} - {}"),
    "Mul": ("multiply", "{} * {}"),
    "Div": ("divide", "{} / {}"),
    "Max": ("maximum", "max({}, {})"),
    "Min": ("minimum", "min({}, {})"),
}
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)


def _text(number: object) -> str:
    """Write a constant for a formula."""
    if np.isnan(np.asarray(number, float)).any():  # In a formula it would name a port.
        raise ValueError("one of its constants is not a number")
    return repr(short_float(np.clip(np.asarray(number, float).item(), -FAR, FAR))).removesuffix(".0")


def with_constant(x: Tensor, template: str, number: object) -> Tensor:
    """Apply a Formula node in the variable x, with a constant in the place of {0}."""
    return formula(x, template.format(_text(number)))


def formula(x: Tensor, text: str, label: str = "") -> Tensor:
    """Apply a Formula node in the variable x."""
    return x.through(x.link.then("formula", formula=text).titled(label))


def _node(x: Tensor, type_name: str, **settings: object) -> Tensor:
    return x.through(x.link.then(type_name, **settings))


@converts(" ".join(_NODES))
def _activation(context: ConverterContext) -> Tensor:
    return _node(context.tensor(), _NODES[context.node.op_type])


@converts(" ".join(_FORMULAS))
def _function(context: ConverterContext) -> Tensor:
    kind = context.node.op_type
    return formula(context.tensor(), _FORMULAS[kind], {"HardSwish": "Hard swish", "Softsign": kind}.get(kind, ""))


@converts("LeakyRelu", "alpha")
def _leaky(context: ConverterContext) -> Tensor:
    if 0 <= (slope := context.get("alpha", 0.01)) <= 1:
        return _node(context.tensor(), "leaky_relu", slope=slope)
    return formula(context.tensor(), f"relu(x) - {_text(slope)} * relu(-x)")


@converts("Elu Selu Celu", "alpha gamma")
def _exponential(context: ConverterContext) -> Tensor:
    x, kind = context.tensor(), context.node.op_type
    alpha = _text(context.get("alpha", 1.6732632 if kind == "Selu" else 1))
    if kind == "Selu":
        return formula(x, f"{_text(context.get('gamma', 1.050701))} * (relu(x) + {alpha} * elu(-relu(-x)))", "SELU")
    if alpha == "1":
        return _node(x, "elu")
    return formula(x, f"{alpha} * elu(x / {alpha})" if kind == "Celu" else f"relu(x) + {alpha} * elu(-relu(-x))")


@converts("Gelu", "approximate")
def _gelu(context: ConverterContext) -> Tensor:
    if context.require("approximate", "none", "tanh") == "none":
        return _node(context.tensor(), "gelu")
    return formula(context.tensor(), "x * sigmoid(1.5957691 * (x + 0.044715 * x ** 3))", "GELU by tanh")


@converts("Swish", "alpha")
def _swish(context: ConverterContext) -> Tensor:
    alpha = context.get("alpha", 1)
    if alpha == 1:
        return _node(context.tensor(), "silu")
    return formula(context.tensor(), f"x * sigmoid({_text(alpha)} * x)")


@converts("HardSigmoid", "alpha beta")
def _hard_sigmoid(context: ConverterContext) -> Tensor:
    text = f"min(relu({_text(context.get('alpha', 0.2))} * x + {_text(context.get('beta', 0.5))}), 1)"
    return formula(context.tensor(), text, "Hard sigmoid")


@converts("ThresholdedRelu", "alpha")
def _thresholded(context: ConverterContext) -> Tensor:
    return formula(context.tensor(), f"x * (x > {_text(context.get('alpha', 1))})")


@converts("Clip", "min max")
def _clip(context: ConverterContext) -> Tensor:
    x = context.tensor()
    low, high = np.asarray(context.constant(1, "min", -FAR)).item(), np.asarray(context.constant(2, "max", FAR)).item()
    text = "relu(x)" if low == 0 else f"max({_text(low)}, x)"
    if low <= -FAR:
        text = "x"
    text = text if high >= FAR else f"min({text}, {_text(high)})"
    if text in ("x", "relu(x)"):
        return x if text == "x" else _node(x, "relu")
    return formula(x, text, "ReLU6" if (low, high) == (0, 6) else "Clip")


@converts("Pow", "axis broadcast")
def _power(context: ConverterContext) -> Tensor:
    exponent = context.constant(1, "an exponent")
    if exponent.size != 1 or exponent.ndim > context.tensor().ndim:
        context.refuse("an exponent for each value")
    return formula(context.tensor(), f"x ** {_text(exponent)}")


@converts("Identity")
def _identity(context: ConverterContext) -> Operand:
    return context.operand(0)


@converts("Cast", "to saturate round_mode")
def _cast(context: ConverterContext) -> Tensor:
    if context.get("to") == TensorProto.BOOL:
        return formula(context.tensor(), "abs(x) > 0")
    if context.get("to") not in _FLOATS:
        context.refuse(f"to = {TensorProto.DataType.Name(context.get('to'))}")
    return context.tensor()


@converts("CastLike", "saturate round_mode")
def _cast_like(context: ConverterContext) -> Operand:
    x, like = context.operand(0), context.operand(1)
    if not isinstance(like, Tensor):
        context.refuse("the type of a constant")
    return x if isinstance(x, Tensor) else x.astype(np.float32)


@converts("Dropout", "ratio seed is_test")
def _dropout(context: ConverterContext) -> Tensor:
    rate = short_float(np.asarray(context.constant(1, "ratio", 0.5)).item())
    if rate and np.any(context.constant(2, "training_mode", False)):
        context.refuse("training_mode = 1")
    return _node(context.tensor(), "dropout", rate=rate) if rate else context.tensor()


def widened_to(x: Operand, rank: int) -> Operand:
    """Add leading axes of size 1, up to this rank."""
    return x.reshape((1,) * (rank - x.ndim) + x.shape)


def _broadcasting(x: Operand, frame: Frame, frozen: bool) -> DraftPort:
    """A wire that lines up with the frame from its last axis."""
    short_frame = frame[next((place for place, axis in enumerate(frame) if x.shape[axis] > 1), len(frame)) :]
    if not isinstance(x, Tensor):
        return parameter(framed(x, short_frame)[None], frozen).link
    return x.link if x.lies_in(short_frame) else x.in_frame(frame)


def combine(kind: str, left: Operand, right: Operand, *, frozen: bool = False) -> Tensor:
    """Convert a binary ONNX operator with broadcasting. At least one operand must depend on the data.

    A constant that is added or multiplied becomes weights that learn, unless it is to be `frozen`.
    """
    (operation, text), shape = _OPERATIONS[kind], np.broadcast_shapes(left.shape, right.shape)
    pair = [widened_to(one, len(shape)) for one in (left, right)]
    lead = max((one for one in pair if isinstance(one, Tensor)), key=lambda one: one.size)
    other = pair[1] if pair[0] is lead else pair[0]
    is_bias = kind == "Add" and lead.size == 1 and lead.link.part.type == "dense"
    if not isinstance(other, Tensor) and other.size == 1 and not is_bias:
        # max(a, b) is computed from b, and min(a, b) from a, so a far bound must be the other.
        first = kind == "Min" or (kind != "Max" and pair[0] is lead)
        return formula(lead, text.format("x", _text(other)) if first else text.format(_text(other), "x"))
    frozen = frozen or kind not in ("Add", "Mul")  # Those are a normalisation or a bound, and no weights.
    if not isinstance(other, Tensor) and other.shape == lead.shape:
        values = other.reshape(-1)[np.argsort(lead.places.reshape(-1))].reshape(1, *lead.link.shape)
        links = [one.link if isinstance(one, Tensor) else parameter(values, frozen).link for one in pair]
        places, result = lead.places, lead.link.shape
    else:
        frame = lead.frame(axis for axis, size in enumerate(shape) if size > 1)
        links = [lead.in_frame(frame) if one is lead else _broadcasting(one, frame, frozen) for one in pair]
        places, result = Tensor.on(links[0], shape, frame).places, tuple(shape[axis] for axis in frame) or (1,)
    if kind == "Add" and links[0].shape == links[1].shape:
        return Tensor(add_node("add", links, result), places)
    return Tensor(add_node("arithmetic", links, result, operation=operation), places)


@converts("Add Sub Mul Div", "axis broadcast")
def _arithmetic(context: ConverterContext) -> Tensor:
    left, right = context.operand(0), context.operand(1)
    if context.get("broadcast") and "axis" in context.attributes:
        axis = context.axis(context.get("axis"), left.ndim)
        right = right.reshape(right.shape + (1,) * (left.ndim - axis - right.ndim))
    return combine(context.node.op_type, left, right)


@converts("Sum Mean Max Min")
def _of_several(context: ConverterContext) -> Tensor:
    kind = {"Sum": "Add", "Mean": "Add"}.get(context.node.op_type, context.node.op_type)
    operands = map(context.operand, range(len(context.inputs)))
    first, *others = sorted(operands, key=lambda one: not isinstance(one, Tensor))
    assert isinstance(first, Tensor)
    total = reduce(lambda left, right: combine(kind, left, right), others, first)
    return formula(total, f"x / {1 + len(others)}") if context.node.op_type == "Mean" else total


@converts("PRelu")
def _prelu(context: ConverterContext) -> Tensor:
    x, slope = context.tensor(), context.constant(1, "slope")
    if context.opset < 7 and slope.ndim == 1:
        slope = slope.reshape(-1, *(1,) * (x.ndim - 2))
    slope = np.asarray(widened_to(slope, x.ndim))
    axes = [axis for axis, size in enumerate(slope.shape) if size > 1]
    if not axes:
        return x.through(x.link.then("prelu").holding(slope=np.full(x.link.shape[-1], slope.item())))
    if len(axes) > 1:
        return combine("Sub", _node(x, "relu"), combine("Mul", formula(x, "relu(-x)"), slope))
    link, order, frame = x.along(axes[0])
    link = link.then("prelu").holding(slope=slope.reshape(-1)[order])
    return x.through(link, frame)


@converts("Softmax LogSoftmax", "axis")
def _softmax(context: ConverterContext) -> Tensor:
    given = x = context.tensor()
    axis = context.axis(context.get("axis", -1 if context.opset >= 13 else 1), x.ndim)
    if context.opset < 13:
        x, axis = x.reshape((math.prod(x.shape[:axis]), -1)), 1
    link, _, frame = x.along(axis)
    link = link.then("softmax" if context.node.op_type == "Softmax" else "log_softmax")
    return x.through(link, frame).reshape(given.shape)


@converts("Expand")
def _expand(context: ConverterContext) -> Tensor:
    return broadcast(context.tensor(), context.integers(1, "shape") or [])


def broadcast(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Repeat a tensor along the axes where a shape is larger."""
    shape = list(np.broadcast_shapes(x.shape, tuple(shape)))
    if math.prod(shape) == x.size:
        return x.reshape(shape)
    x = x.reshape((1,) * (len(shape) - x.ndim) + x.shape)
    frame = x.frame(axis for axis, size in enumerate(shape) if size > 1)
    sizes = framed(flat_indices(shape), frame).shape
    zeros = add_node("constant", [], sizes, shape=sizes, value=0)
    return Tensor.on(add_node("arithmetic", [x.in_frame(frame), zeros], sizes, operation="add"), shape, frame)
