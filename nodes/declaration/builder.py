"""What a node's `build` works with: signals on wires, and a builder that writes engine ops."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.graph import BATCH, Shape, TensorGraph, TensorType, Value, ops, shape_text
from ..runtime.schema import Field, Schema
from .conflicts import Misfit, ShapeConflict

FLAT = ("features",)
SEQUENCE = ("steps", "features")
IMAGE = ("height", "width", "channels")


@dataclass(frozen=True)
class WireType:
    tensor: TensorType
    axes: tuple[str, ...]
    """The role of each axis after the batch."""
    field: Field | None = None
    """Set if the wire comes straight from the data, or through augmentation."""
    probabilities: bool = False
    extras: tuple[tuple[str, TensorType], ...] = ()

    @property
    def shape(self) -> Shape:
        """Without the batch."""
        return self.tensor.shape[1:]

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.field.labels.names if self.field and self.field.labels else ()

    @property
    def classes(self) -> int:
        """How many labels or tokens there are to choose from. 0 for numbers."""
        return self.field.tokens.size if self.field and self.field.tokens else len(self.class_names)

    def require_sequence(self) -> None:
        if self.axes != SEQUENCE:
            raise ShapeConflict(
                f"This node needs steps×features, but gets {self} {'×'.join(self.axes)}. "
                "Wire it to an Embedding or a series, before any Flatten or pooling over time.",
                Misfit(self, (None, None)),
            )

    def require_image(self) -> None:
        if self.axes != IMAGE:
            raise ShapeConflict(
                f"This node needs height×width×channels, but gets {self} {'×'.join(self.axes)}. "
                "Wire it to images, before any Flatten or global pooling.",
                Misfit(self, (None, None, None)),
            )

    def __str__(self) -> str:
        if self.class_names:
            return f"{shape_text(self.shape)}, " * bool(self.shape) + f"{len(self.class_names)} classes"
        return shape_text(self.shape) + " tokens" * bool(self.field and self.field.tokens)


@dataclass(frozen=True)
class Signal:
    """A value on a wire."""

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
        extras = tuple((name, value.type) for name, value in self.extras.items())
        return WireType(self.value.type, self.axes, self.field, self.probabilities, extras)

    @property
    def lengths(self) -> Value | None:
        """How many steps of each sample are real. What the others hold must never reach a result."""
        return self.extras.get("lengths")

    def masked(self) -> Value:
        """The value, with 0 past each sample's length."""
        return ops.Multiply()(self.value, self.mask()) if self.lengths else self.value

    def mask(self, mean: bool = False) -> Value:
        """Of a signal with lengths: 1, or for a `mean` 1 / length, at its real steps. It broadcasts over the value."""
        assert self.lengths is not None
        return ops.Reshape((BATCH, self.shape[0], *(1,) * len(self.shape[1:])))(
            ops.StepMask(self.shape[0], mean)(self.lengths)
        )

    @property
    def shape(self) -> Shape:
        return self.type.shape

    def becomes(self, value: Value, axes: tuple[str, ...] | None = None) -> Signal:
        """A result with our lengths, whose axes mean what ours do unless they are given."""
        return Signal(value, axes or self.axes, extras={"lengths": self.lengths} if self.lengths else {})

    def require_sequence(self) -> None:
        self.type.require_sequence()

    def require_image(self) -> None:
        self.type.require_image()


def axes_for(rank: int) -> tuple[str, ...]:
    """The usual roles of this many axes."""
    return (FLAT, SEQUENCE, IMAGE)[rank - 1] if 0 < rank <= 3 else tuple(f"axis {place}" for place in range(rank))


def aligned(*parts: Signal) -> tuple[list[Value], Signal]:
    """The values, lined up from their last axes so that they broadcast, and the one whose form a result has."""
    lead = max(parts, key=lambda part: (len(part.shape), part.lengths is not None))
    values = []
    for part in parts:
        # The result has the lead's lengths, and within those another's padding may lie.
        value = part.value if part.lengths is lead.lengths else part.masked()
        missing = (1,) * (len(lead.shape) - len(part.shape))
        values.append(ops.Reshape((BATCH, *missing, *part.shape))(value) if missing else value)
    return values, lead


def _by_fan_in(shape: Shape, gain: float) -> ops.Initializer:
    return ops.Initializer(spread=math.sqrt(3 * gain / math.prod(shape[:-1])))


class Builder:
    """Collects one node's ops. Names are local: lowering puts the node's instance path before them."""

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
        """A matrix or filters whose last axis is the output. By default they start with variance gain / fan-in."""
        return self.graph.leaf(ops.Parameter(name, shape, self.start(shape, gain)))

    def constants(self, values: Any) -> Value:
        array = np.asarray(values, float)
        return ops.Reshape(array.shape)(self.graph.leaf(ops.Constants(tuple(array.reshape(-1).tolist()))))

    def draw(self, op: type[ops.Uniform | ops.Normal], name: str, shape: Shape) -> Value:
        return op(name, shape=shape)(ops.step_key(self.graph))

    def vector(self, name: str, size: int, start: float = 0.0) -> Value:
        """A learned bias or gain, which weight decay spares."""
        return self.graph.leaf(ops.Parameter(name, (size,), ops.Initializer(start), decays=False))

    def state(self, name: str, size: int, start: float = 0.0) -> Value:
        """Kept from step to step, but not learned."""
        return self.graph.leaf(ops.State(name, (size,), ops.Initializer(start)))
