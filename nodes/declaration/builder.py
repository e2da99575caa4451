"""What a node's `build` works with: signals on wires, and a builder that writes engine ops."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.graph import BATCH, Shape, TensorGraph, Value, ops
from ..runtime.schema import Field, Schema
from .wire_types import FLAT, IMAGE, SEQUENCE, WireType

MEMBER = "member_"
"""With a number from 1 after it, it names one member's values among the extras of an ensemble's mean."""
PARTNER = "partner"
"""It begins the names of the extras that describe the second sample in a target that went through mixup."""
_PARTNER_SHARE = f"{PARTNER}_share"


@dataclass(frozen=True)
class Signal:
    """A value on a wire, with the meaning of its axes. A node's `build` takes and returns these.

    Attributes:
        value: The symbolic tensor to give to ops. Its first axis is the batch.
        axes: The role of each axis after the batch, such as ("steps", "features").
        field: The data's description, if the wire comes straight from the data or through augmentation.
        probabilities: Whether the values are probabilities, as after a softmax.
        extras: Further values that travel with it, such as a sequence's lengths.

    Example:
        def build(self, builder, x):
            return x.becomes(ops.Curve("tanh")(x.value))
    """

    value: Value
    axes: tuple[str, ...]
    field: Field | None = None
    probabilities: bool = False
    extras: Mapping[str, Value] = dataclasses.field(default_factory=dict)
    """What travels with it. A sequence may have "lengths". A target may have "weights" for its rows or values and,
    if it is a series', the "level" and "spread" that it was scaled by and the "naive" forecast.
    """

    @property
    def type(self) -> WireType:
        """The signal's static type."""
        extras = tuple((name, value.type) for name, value in self.extras.items())
        return WireType(self.value.type, self.axes, self.field, self.probabilities, extras)

    @property
    def lengths(self) -> Value | None:
        """The number of real steps of each sample, or None. What lies past a length must never reach a result."""
        return self.extras.get("lengths")

    @property
    def members(self) -> list[Signal]:
        """Each member's own signal, if this is the mean of an ensemble. Only a loss is given them."""
        own = [value for name, value in self.extras.items() if name.startswith(MEMBER)]
        return [dataclasses.replace(self.becomes(value), probabilities=self.probabilities) for value in own]

    def with_partner(self, partner_of: Callable[[Value], Value], share: Value) -> Signal:
        """Return this target with a second one, which a loss gives each sample's `share` of the weight.

        Args:
            partner_of: Makes the second target's value from this one's, and likewise each of its extras.
            share: A number from 0 to 1 for each sample.
        """
        own = self.without_partner()
        added = {f"{PARTNER}_{name}": partner_of(value) for name, value in own.extras.items()}
        added |= {PARTNER: partner_of(own.value), _PARTNER_SHARE: share}
        return dataclasses.replace(own, extras={**own.extras, **added})

    def without_partner(self) -> Signal:
        """Return this target as it was before mixup."""
        extras = {name: value for name, value in self.extras.items() if not name.startswith(PARTNER)}
        return dataclasses.replace(self, extras=extras)

    def partner(self) -> tuple[Signal, Value] | None:
        """Return the second target and its share, if this target went through mixup."""
        if PARTNER not in self.extras:
            return None
        extras = {name: self.extras[f"{PARTNER}_{name}"] for name in self.without_partner().extras}
        return dataclasses.replace(self, value=self.extras[PARTNER], extras=extras), self.extras[_PARTNER_SHARE]

    def masked(self) -> Value:
        """Return the value with 0 past each sample's length. Use it before mixing steps."""
        return ops.Multiply()(self.value, self.mask()) if self.lengths else self.value

    def mask(self, mean: bool = False) -> Value:
        """Return a mask of the real steps, which broadcasts over the value. The signal must have lengths.

        Args:
            mean: Whether real steps get 1 / length instead of 1, so that a sum over them is their mean.
        """
        assert self.lengths is not None
        mask = ops.StepMask(self.shape[0], mean)(self.lengths)
        return ops.Reshape((BATCH, self.shape[0], *(1,) * len(self.shape[1:])))(mask)

    @property
    def shape(self) -> Shape:
        """The shape of one sample, without the batch. Images have their channels last."""
        return self.type.shape

    def becomes(self, value: Value, axes: tuple[str, ...] | None = None) -> Signal:
        """Wrap a result that was computed from this signal, keeping a sequence's lengths.

        Args:
            value: The result.
            axes: The roles of its axes. By default they are this signal's.

        Returns:
            The signal to return from `build`.
        """
        return Signal(value, axes or self.axes, extras={"lengths": self.lengths} if self.lengths else {})

    def require_sequence(self) -> None:
        """Raise a GradwireError that tells the user what to do, unless the axes are steps×features."""
        self.type.require_sequence()

    def require_image(self) -> None:
        """Raise a GradwireError that tells the user what to do, unless the axes are height×width×channels."""
        self.type.require_image()


def axes_for(rank: int) -> tuple[str, ...]:
    """Return the usual roles of this many axes."""
    return (FLAT, SEQUENCE, IMAGE)[rank - 1] if 0 < rank <= 3 else tuple(f"axis {place}" for place in range(rank))


def aligned(*parts: Signal) -> tuple[list[Value], Signal]:
    """Reshape signals so that they broadcast from their last axes, with the batch kept first.

    Returns their values, and the signal whose axes and lengths a result should take.
    """
    lead = max(parts, key=lambda part: (len(part.shape), part.lengths is not None))
    values = []
    for part in parts:
        # The result has the lead's lengths, and within those another's padding may lie.
        value = part.value if part.lengths is lead.lengths else part.masked()
        missing = (1,) * (len(lead.shape) - len(part.shape))
        values.append(ops.Reshape((BATCH, *missing, *part.shape))(value) if missing else value)
    return values, lead


def blend(own: Value, other: Value, share: Value) -> Value:
    """Return own + share · (other − own), where `share` has one number for each sample."""
    spread = ops.Reshape((BATCH, *(1,) * len(own.shape[1:])))(share)
    return ops.Add()(own, ops.Multiply()(ops.Subtract()(other, own), spread))


def _by_fan_in(shape: Shape, gain: float) -> ops.Initializer:
    return ops.Initializer(spread=math.sqrt(3 * gain / math.prod(shape[:-1])))


class Builder:
    """Creates a node's weights, constants and random numbers, and collects its ops.

    Lowering makes one for each call of `build`. Names are local to the node: its instance path is put before them. They
    are stored in model files, so a released name must not change.

    Attributes:
        training: Whether the node is being built for training, or for inference.
        warnings: Messages to show on the node. Append to it.

    Example:
        def build(self, builder, x):
            matrix = builder.weights("weights", (x.shape[-1], self.units))
            bias = builder.vector("bias", self.units)
            return x.becomes(ops.Add()(ops.Project()(x.value, matrix), bias))
    """

    def __init__(
        self, training: bool, target_width: int | None = None, schema: Schema | None = None, frozen: bool = False
    ) -> None:
        self.graph = TensorGraph()
        self.training = training
        self.target_width = target_width
        """For a node that follows the target, the width that the nearest loss wants."""
        self.schema = schema
        """For a data node, its fitted schema."""
        self.frozen = frozen
        """Whether the node's running statistics must stay as they are."""
        self.start: Callable[[Shape, float], ops.Initializer] = _by_fan_in
        self.bias_start = 0.0
        self.warnings: list[str] = []

    def weights(self, name: str, shape: Shape, gain: float = 1.0) -> Value:
        """Create a learned matrix or a bank of filters, to which weight decay applies.

        Args:
            name: Its name within the node.
            shape: Its shape. The last axis is the output, and the others together are the fan-in.
            gain: By default it starts uniform with variance gain / fan-in. Use 2 before a ReLU. In a `Layer`, the user
                can choose another initialiser.

        Returns:
            The parameter, as a value to give to ops.
        """
        return self.graph.leaf(ops.Parameter(name, shape, self.start(shape, gain)))

    def constants(self, values: Any) -> Value:
        """Create a small constant tensor.

        Args:
            values: A number, or nested sequences of numbers.

        Returns:
            A value of the same shape, with no batch axis.
        """
        array = np.asarray(values, float)
        return ops.Reshape(array.shape)(self.graph.leaf(ops.Constants(tuple(array.reshape(-1).tolist()))))

    def draw(self, op: type[ops.Uniform | ops.Normal], name: str, shape: Shape) -> Value:
        """Create random numbers that are resampled at each step, reproducibly from the run's seed.

        Args:
            op: The distribution: `ops.Uniform` or `ops.Normal`.
            name: The name of the random stream within the node. Different names give independent numbers.
            shape: The whole shape, including the batch, such as `x.value.shape`.

        Returns:
            The numbers, as a value to give to ops.

        Example:
            noisy = ops.Add()(x.value, builder.draw(ops.Normal, "noise", x.value.shape))
        """
        return op(name, shape=shape)(ops.step_key(self.graph))

    def vector(self, name: str, size: int, start: float = 0.0) -> Value:
        """Create a learned bias or gain, to which weight decay does not apply.

        Args:
            name: Its name within the node.
            size: Its length.
            start: The initial value of every element.

        Returns:
            The parameter, as a value to give to ops.
        """
        return self.graph.leaf(ops.Parameter(name, (size,), ops.Initializer(start), decays=False))

    def state(self, name: str, size: int, start: float = 0.0) -> Value:
        """Create a vector that is kept from step to step but not learned, like a buffer in PyTorch.

        Args:
            name: Its name within the node.
            size: Its length.
            start: The initial value of every element.

        Returns:
            The state, as a value to give to ops. `ops.Assign().outputs(state, value)` updates it.
        """
        return self.graph.leaf(ops.State(name, (size,), ops.Initializer(start)))
