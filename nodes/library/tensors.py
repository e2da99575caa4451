"""Small operations on arrays, from which new layers are made."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops, shape_text
from ..declaration import (
    Builder,
    Family,
    Integers,
    Learner,
    NodeType,
    Port,
    Ports,
    Pretrained,
    Signal,
    WrongShape,
    aligned,
    as_conflict,
    axes_for,
    setting,
)
from ..numerals import number_text
from .axes import AXIS_HELP, axis_of, max_along, require_divides, reshaped


class TensorNode(NodeType):
    """The base of the small operations on arrays."""

    family = Family.TENSOR


def _loses_lengths(builder: Builder, x: Signal, remedy: str) -> None:
    if x.lengths is not None:
        builder.warnings.append(f"Sequence lengths are lost here, so later nodes treat padding as data. {remedy}")


class MatMul(TensorNode):
    """Multiplies two inputs as matrices.

    …×a×b and …×b×c become …×a×c. Padding counts as zeros.
    """

    name = "matmul"
    title = "Matrix product"
    aliases = ("bmm", "Dot", "matmul")

    transpose_left: bool = setting(False, "Transpose the first input's last two axes.")
    transpose_right: bool = setting(False, "Transpose the second input's last two axes.")

    def input_ports(self) -> Ports:
        return Port("left"), Port("right")

    def build(self, builder: Builder, left: Signal, right: Signal) -> Signal:
        if min(len(left.shape), len(right.shape)) < 2:
            raise GradwireError(
                f"Both inputs need two axes or more, but are {left.type} and {right.type}. Reshape them."
            )
        if self.transpose_right:
            _loses_lengths(builder, right, "For attention, use Attend, which gives padding no weight.")
        values, _ = aligned(*(Signal(part.masked(), part.axes) for part in (left, right)))
        keeps_steps = len(left.shape) >= len(right.shape) and (len(left.shape) > 2 or not self.transpose_left)
        wanted: list[int | None] = [None] * len(left.shape)
        wanted[-2 if self.transpose_left else -1] = right.shape[-1 if self.transpose_right else -2]
        with as_conflict(WrongShape(left.type, tuple(wanted)), "Match those sizes, or transpose an input."):
            return reshaped(left, ops.MatMul(self.transpose_left, self.transpose_right)(*values), keeps_steps)


class Reduce(TensorNode):
    """Takes the sum, mean, maximum or minimum along some axes.

    The axes are removed, or kept with size 1. Padding is ignored.
    """

    name = "reduce"
    title = "Reduce"
    aliases = ("sum", "mean", "max", "min", "amax", "amin")

    operation: Literal["sum", "mean", "max", "min"] = setting("mean", "The reduction.")
    axes: Integers = setting((-1,), AXIS_HELP)
    keep: bool = setting(False, "Keep the axes, with size 1.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        axes, value = sorted({1 + axis_of(x.type, axis) for axis in self.axes}), x.value
        ragged = x.lengths is not None and 1 in axes
        if self.operation in ("sum", "mean"):
            if ragged:
                value = ops.Multiply()(value, x.mask(self.operation == "mean"))
                value = ops.Affine(x.shape[0])(value) if self.operation == "mean" else value
            value = ops.Reduce(tuple(axes), self.operation == "mean")(value)
        else:
            sign = ops.Affine(1.0 if self.operation == "max" else -1.0)
            value = ops.Add()(sign(value), ops.Affine(1e30, -1e30)(x.mask())) if ragged else sign(value)
            for axis in reversed(axes):
                value = max_along(value, axis)
            value = sign(value)
        if self.keep:
            value = ops.Reshape(tuple(1 if axis in axes else size for axis, size in enumerate(x.value.shape)))(value)
        return reshaped(x, value, 1 not in axes)

    def caption(self) -> str:
        return f"{self.operation} over {', '.join(map(str, self.axes))}"


class Reshape(TensorNode):
    """Gives each sample a new shape, keeping the order of its values.

    One axis is features, two are steps×features, and three are height×width×channels.
    """

    name = "reshape"
    title = "Reshape"
    aliases = ("view", "Unflatten", "Reshape")
    main_setting = "shape"

    shape: Integers = setting((-1,), "The new sizes. One may be −1, to infer it.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        size, given = math.prod(x.shape), math.prod(side for side in self.shape if side != -1)
        shape = tuple(size // max(given, 1) if side == -1 else side for side in self.shape)
        if not shape or min(shape) < 1 or math.prod(shape) != size or self.shape.count(-1) > 1:
            raise GradwireError(
                f"A sample's {size:,} values cannot be reshaped to {', '.join(map(str, self.shape))}. "
                f"Give sizes whose product is {size:,}."
            )
        keeps_steps = len(shape) > 1 and shape[0] == x.shape[0]
        return reshaped(x, ops.Reshape((BATCH, *shape))(x.value if keeps_steps else x.masked()), keeps_steps)


class Permute(TensorNode):
    """Reorders a sample's axes.

    With the order 1, 0, steps×features becomes features×steps.
    """

    name = "permute"
    title = "Permute"
    aliases = ("transpose", "Permute")
    main_setting = "order"

    order: Integers = setting((1, 0), f"The new order of the axes. {AXIS_HELP}")

    def build(self, builder: Builder, x: Signal) -> Signal:
        order = [axis_of(x.type, axis) for axis in self.order]
        if sorted(order) != list(range(len(x.shape))):
            raise GradwireError(f"The order must name each of the {len(x.shape)} axes of {x.type} once.")
        if order[0]:
            _loses_lengths(builder, x, "Keep the steps first, or pool over time first.")
        return reshaped(x, ops.Permute((0, *(axis + 1 for axis in order)))(x.masked()), order[0] == 0)

    def caption(self) -> str:
        return ", ".join(map(str, self.order))


def _sliced(x: Signal, axis: int, start: int, stop: int) -> Signal:
    return reshaped(x, ops.Slice(axis + 1, start, stop)(x.value if axis else x.masked()), axis > 0)


class Slice(TensorNode):
    """Keeps a range of one axis.

    It runs from start up to, but not including, stop. Negative indices count from the end, ignoring padding. A text's
    tokens can be sliced too: 0 to −1 and 1 to the end are a language model's input and target.
    """

    name = "slice"
    title = "Slice"
    aliases = ("crop", "narrow", "Cropping1D", "Cropping2D")
    main_setting = "stop"

    axis: int = setting(-1, AXIS_HELP)
    start: int = setting(0, "The first index to keep.")
    stop: int = setting(0, "The index to stop before. 0 means the end.")

    def input_ports(self) -> Ports:
        return (Port("input", takes_tokens=True),)

    def _last_steps(self, builder: Builder, x: Signal, count: int) -> Signal:
        """Take each sample's last steps. A sample that is too short is padded with zeros at the front."""
        if self.stop > 0 or x.value.type.dtype == "int":
            raise GradwireError(
                "Samples differ in length, so this slice would too. Use indices that count from the start."
            )
        length = ops.Reshape((BATCH, 1, 1))(ops.Reduce(tuple(range(1, len(x.value.shape))))(x.mask()))
        offsets = builder.constants(
            [[step - place - self.start for step in range(x.shape[0])] for place in range(count)]
        )
        chosen = ops.Exceeds()(builder.constants([0.5]), ops.Curve("abs")(ops.Subtract()(offsets, length)))
        steps = ops.MatMul()(chosen, ops.Reshape((BATCH, x.shape[0], math.prod(x.shape[1:])))(x.masked()))
        return Signal(ops.Reshape((BATCH, count, *x.shape[1:]))(steps), x.axes)

    def build(self, builder: Builder, x: Signal) -> Signal:
        axis = axis_of(x.type, self.axis)
        size = x.shape[axis]
        start, stop, _ = slice(self.start, self.stop or None).indices(size)
        if start >= stop or max(abs(self.start), abs(self.stop)) > size:
            raise GradwireError(
                f"{self.caption()} is empty or out of range for an axis of size {size}. Change start or stop."
            )
        if axis or x.lengths is None:
            return _sliced(x, axis, start, stop)
        if self.start < 0:
            return self._last_steps(builder, x, stop - start)
        tokens = x.field if x.value.type.dtype == "int" else None
        value = ops.Slice(1, start, stop)(x.value if tokens else x.masked())
        if self.stop > 0 and tokens:
            raise GradwireError(
                "Tokens cannot be sliced to a fixed length. Set stop to 0 or below, or lower the table's text length."
            )
        extras = {} if self.stop > 0 else {"lengths": ops.WindowCount(1 + start - self.stop, 1)(x.lengths)}
        return Signal(value, x.axes, tokens, extras=extras)

    def caption(self) -> str:
        return f"{self.start} to {self.stop or 'end'}"


class SplitAxis(TensorNode):
    """Splits one axis into equal parts, each with its own output.

    Concatenate joins them again.
    """

    name = "split"
    title = "Split"
    aliases = ("chunk", "split")

    parts: int = setting(2, "Number of outputs.", ge=2, le=32)
    axis: int = setting(-1, AXIS_HELP)

    def output_ports(self) -> Ports:
        return tuple(Port(f"output_{number}", str(number)) for number in range(1, self.parts + 1))

    def build(self, builder: Builder, x: Signal) -> dict[str, Signal]:
        axis = axis_of(x.type, self.axis)
        size = x.shape[axis]
        require_divides("parts", self.parts, size, "elements")
        if not axis:
            _loses_lengths(builder, x, "Use Slice.")
        stretches = pairwise(range(0, size + 1, size // self.parts))
        return {
            port.name: _sliced(x, axis, *stretch) for port, stretch in zip(self.output_ports(), stretches, strict=True)
        }


class Pad(TensorNode):
    """Pads one axis with a constant.

    That axis grows by before + after.
    """

    name = "pad"
    title = "Pad"
    aliases = ("ZeroPadding1D", "ZeroPadding2D", "ZeroPad2d", "ConstantPad1d", "ConstantPad2d")
    main_setting = "before"

    axis: int = setting(0, AXIS_HELP)
    before: int = setting(1, "Padding at the start.", ge=0, le=100_000)
    after: int = setting(1, "Padding at the end.", ge=0, le=100_000)
    value: float = setting(0.0, "The padding value.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        axis, value = axis_of(x.type, self.axis), x.value
        if axis or x.lengths is None:
            return x.becomes(ops.Pad(axis + 1, self.before, self.after, self.value)(value))
        value = ops.Add()(x.masked(), ops.Affine(-self.value, self.value)(x.mask()))
        lengths = ops.WindowCount(1 - self.before - self.after, 1)(x.lengths)
        return Signal(ops.Pad(1, self.before, self.after, self.value)(value), x.axes, extras={"lengths": lengths})

    def caption(self) -> str:
        return f"{self.before} and {self.after}"


class StopGradient(TensorNode):
    """Passes values through, but blocks their gradient.

    What comes before it learns nothing from what comes after.
    """

    name = "stop_gradient"
    title = "Stop gradient"
    aliases = ("detach", "stop_gradient")

    def build(self, builder: Builder, x: Signal) -> Signal:
        return x.becomes(ops.StopGradient()(x.value))


class NoInputNode(TensorNode):
    """The base of nodes that have no input."""

    shape: Integers = setting((1,), "The shape of each sample.")

    def input_ports(self) -> Ports:
        return ()

    def values(self, builder: Builder) -> Value:
        """Return the values: of the node's shape, with or without the batch, or a scalar."""
        raise NotImplementedError

    def build(self, builder: Builder) -> Signal:
        if not self.shape or min(self.shape) < 1:
            raise GradwireError("The shape needs sizes of 1 or more, such as 8 or 4, 4, 2.")
        shape, values = (BATCH, *self.shape), self.values(builder)
        missing = tuple(range(len(shape) - len(values.shape)))
        return Signal(ops.Spread(missing, False, shape=shape)(values) if missing else values, axes_for(len(self.shape)))


class Constant(NoInputNode):
    """Outputs a tensor filled with one number.

    It can be a loss's target, as in a GAN.
    """

    name = "constant"
    title = "Constant"
    aliases = ("full", "ones", "zeros")

    value: float = setting(1.0, "The number.")

    def values(self, builder: Builder) -> Value:
        return builder.graph.leaf(ops.Constant(self.value))

    def caption(self) -> str:
        return number_text(self.value, 6)


class FreeParameter(NoInputNode, Learner, Pretrained):
    """Outputs a learned tensor that depends on no input.

    It is initialised from a normal distribution, and exempt from weight decay.
    """

    name = "parameter"
    title = "Free parameter"
    aliases = ("weights", "token", "Parameter", "add_weight")
    main_setting = "shape"

    mean: float = setting(0.0, "Mean of the initial values.")
    deviation: float = setting(0.02, "Their standard deviation.", ge=0)

    def values(self, builder: Builder) -> Value:
        return builder.graph.leaf(
            ops.Parameter("weight", self.shape, ops.Initializer(self.mean, self.deviation, "normal"), False)
        )


class RandomSample(NoInputNode):
    """Outputs new random numbers for every sample and step.

    Normal ones have mean 0 and variance 1, and uniform ones lie between 0 and 1.
    """

    name = "random_sample"
    title = "Random sample"
    aliases = ("randn", "latent", "rand")

    distribution: Literal["normal", "uniform"] = setting("normal", "The distribution to sample from.")
    in_prediction: Literal["draw", "mean"] = setting(
        "draw", "Outside training, use fixed samples or the distribution's mean."
    )

    def values(self, builder: Builder) -> Value:
        is_normal = self.distribution == "normal"
        if not builder.training and self.in_prediction == "mean":
            return builder.graph.leaf(ops.Constant(0.0 if is_normal else 0.5))
        return builder.draw(ops.Normal if is_normal else ops.Uniform, "sample", (BATCH, *self.shape))

    def caption(self) -> str:
        return f"{self.distribution} · {shape_text(self.shape)}"


TYPES = (MatMul, Reduce, Reshape, Permute, Slice, SplitAxis, Pad, StopGradient, Constant, FreeParameter, RandomSample)
