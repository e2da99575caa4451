"""What a node's `build` works with: signals on wires, and a builder that writes engine ops."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...engine.errors import GradwireError
from ...engine.graph import Shape, TensorGraph, TensorType, Value, ops, shape_text
from ..data import Field, Schema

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
        return ops.Multiply()(self.value, ops.StepMask(self.shape[0])(self.lengths)) if self.lengths else self.value

    @property
    def shape(self) -> Shape:
        return self.type.shape

    def becomes(self, value: Value, axes: tuple[str, ...] | None = None) -> Signal:
        """A result with our lengths, whose axes mean what ours do unless they are given."""
        return Signal(value, axes or self.axes, extras={"lengths": self.lengths} if self.lengths else {})

    def require_sequence(self) -> None:
        if self.axes != SEQUENCE:
            raise GradwireError(
                f"This node needs steps×features, but gets {self.type} {'×'.join(self.axes)}. "
                "Wire it to an Embedding or a series, before any Flatten or pooling over time."
            )

    def require_image(self) -> None:
        if self.axes != IMAGE:
            raise GradwireError(
                f"This node needs height×width×channels, but gets {self.type} {'×'.join(self.axes)}. "
                "Wire it to images, before any Flatten or global pooling."
            )


class Builder:
    """Collects one node's ops. Names are local: lowering puts the node's instance path before them."""

    def __init__(self, training: bool, target_width: int | None = None, schema: Schema | None = None) -> None:
        self.graph = TensorGraph()
        self.training = training
        self.target_width = target_width
        """For a node that follows the target, the width that the nearest loss wants."""
        self.schema = schema
        """For a data node, its fitted schema."""
        self.warnings: list[str] = []

    def weights(self, name: str, shape: Shape, gain: float = 1.0) -> Value:
        """A matrix or filters whose last axis is the output. They start uniform with variance gain / fan-in."""
        spread = math.sqrt(3 * gain / math.prod(shape[:-1]))
        return self.graph.leaf(ops.Parameter(name, shape, ops.Initializer(spread=spread)))

    def vector(self, name: str, size: int, start: float = 0.0) -> Value:
        """A learned bias or gain, which weight decay spares."""
        return self.graph.leaf(ops.Parameter(name, (size,), ops.Initializer(start), decays=False))

    def state(self, name: str, size: int, start: float = 0.0) -> Value:
        """Kept from step to step, but not learned."""
        return self.graph.leaf(ops.State(name, (size,), ops.Initializer(start)))
