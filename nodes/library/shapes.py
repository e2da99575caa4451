"""Nodes that reshape values or join branches."""

from __future__ import annotations

import math
from functools import reduce
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops
from ..declaration import (
    FLAT,
    Builder,
    Family,
    NodeType,
    Pair,
    Port,
    Ports,
    ShapeConflict,
    ShapeMismatch,
    Signal,
    pair_text,
    setting,
)


class Flatten(NodeType):
    """Flattens each sample to a vector.

    height×width×channels becomes height · width · channels features.
    """

    name = "flatten"
    title = "Flatten"
    aliases = ("Flatten",)
    family = Family.SHAPE

    def build(self, builder: Builder, x: Signal) -> Signal:
        return Signal(ops.Reshape((BATCH, math.prod(x.shape)))(x.masked()), FLAT)


class Merge(NodeType):
    """The base of nodes that join two or more inputs."""

    family = Family.SHAPE

    inputs: int = setting(2, "Number of inputs.", ge=2, le=256)

    def input_ports(self) -> Ports:
        return tuple(Port(f"input_{number}") for number in range(1, self.inputs + 1))


def _shapes(parts: tuple[Signal, ...]) -> str:
    return " and ".join(str(part.type) for part in parts)


def _aligned(parts: tuple[Signal, ...]) -> list[Value]:
    """Zero the padding of all inputs but the first, since the result takes the first one's lengths."""
    return [parts[0].value, *(part.masked() for part in parts[1:])]


class Add(Merge):
    """Adds its inputs element-wise, as in a residual connection.

    All inputs must have the same shape.
    """

    name = "add"
    title = "Add"
    aliases = ("sum", "skip", "Add")

    def build(self, builder: Builder, *parts: Signal) -> Signal:
        if len({part.shape for part in parts}) > 1:
            raise ShapeConflict(
                f"Add needs inputs of the same shape, but gets {_shapes(parts)}. "
                "Give the branches the same size, or use Concatenate.",
                ShapeMismatch(),
            )
        return parts[0].becomes(reduce(ops.Add(), _aligned(parts)))


class Concatenate(Merge):
    """Joins its inputs along an axis.

    Their sizes add up along the chosen axis, and must agree along the others.
    """

    name = "concatenate"
    title = "Concatenate"
    aliases = ("Concatenate", "cat", "concat")

    axis: Literal["channels", "height", "width", "steps"] = setting(
        "channels", "The axis to join along. channels means the last axis."
    )

    def build(self, builder: Builder, *parts: Signal) -> Signal:
        if self.axis == "steps":
            parts[0].require_sequence()
        elif self.axis != "channels":
            parts[0].require_image()
        axis = len(parts[0].shape) - 1 if self.axis == "channels" else parts[0].axes.index(self.axis)
        if not axis and any(part.lengths for part in parts):
            raise GradwireError("Texts of varying length cannot be joined along their steps. Pool each first.")
        if len({(part.axes, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}) > 1:
            raise ShapeConflict(
                f"Concatenate needs inputs that differ only in {parts[0].axes[axis]}, but gets {_shapes(parts)}. "
                "Match their strides and padding, or put Flatten on each branch.",
                ShapeMismatch(axis - len(parts[0].shape)),
            )
        return parts[0].becomes(ops.Concatenate(axis + 1)(*_aligned(parts)))

    def caption(self) -> str:
        return "" if self.axis == "channels" else f"along {self.axis}"


class Upsample(NodeType):
    """Enlarges an image by repeating each pixel.

    height×width×channels becomes (height · factor)×(width · factor)×channels.
    """

    name = "upsample"
    title = "Upsample"
    aliases = ("UpSampling2D", "UpsamplingNearest2d", "interpolate")
    family = Family.SHAPE

    factor: Pair = setting((2, 2), "Scale factor for height and width.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_image()
        (height, width, channels), (down, across) = x.shape, self.factor
        repeated = ops.Spread((2, 4), False, shape=(BATCH, height, down, width, across, channels))(x.value)
        return x.becomes(ops.Reshape((BATCH, height * down, width * across, channels))(repeated))

    def caption(self) -> str:
        return pair_text(self.factor)


TYPES = (Flatten, Concatenate, Add, Upsample)
