"""Working along one axis of a value. Users count a sample's axes from 0, or from −1 at the end."""

from __future__ import annotations

import math

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, Value, ops
from ..declaration import Signal, WireType, axes_for

AXIS_HELP = "Axes count from 0, without the batch; −1 is the last."


def axis_of(wire: WireType, axis: int) -> int:
    """Check a user's axis, and return it counted from 0 without the batch."""
    if not -len(wire.shape) <= axis < len(wire.shape):
        raise GradwireError(f"{wire} has no axis {axis}. Choose one from {-len(wire.shape)} to {len(wire.shape) - 1}.")
    return axis % len(wire.shape)


def max_along(x: Value, axis: int) -> Value:
    """Return the maximum along an axis, which is removed. Here axis 0 is the batch."""
    order = (0, axis, *(other for other in range(1, len(x.shape)) if other != axis))
    moved = x if axis == 1 else ops.Permute(order)(x)
    found = ops.MaxOverSteps()(ops.Reshape((BATCH, moved.shape[1], math.prod(moved.shape[2:])))(moved))
    return ops.Reshape((BATCH, *moved.shape[2:]))(found)


def reshaped(x: Signal, value: Value, keeps_steps: bool) -> Signal:
    """Wrap a result whose rank may differ from that of x. It keeps the lengths if its first axis is still the steps."""
    if len(value.shape) == 1:
        value = ops.Reshape((BATCH, 1))(value)
    axes = x.axes if len(value.shape) == len(x.value.shape) else axes_for(len(value.shape) - 1)
    return x.becomes(value, axes) if keeps_steps else Signal(value, axes)


def require_divides(what: str, count: int, size: int, of: str) -> None:
    """Raise GradwireError unless `count` divides `size`. `what` and `of` name them, as in "heads" and "features"."""
    if size % count:
        raise GradwireError(f"{count} {what} do not divide {size} {of}. Choose a number that does.")
