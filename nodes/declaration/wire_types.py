"""The types on wires, and the ways in which a node may be unable to take them. Quick fixes start from those."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...engine.errors import GradwireError
from ...engine.graph import Shape, ShapeError, TensorType, shape_text
from ..runtime.schema import Field

Sizes = tuple[int | None, ...]
"""A shape, with None where any size will do."""


@dataclass(frozen=True)
class WrongShape:
    """A conflict: the input of type `given` should have the shape `wanted`."""

    given: WireType
    wanted: Sizes


@dataclass(frozen=True)
class ShapeMismatch:
    """A conflict: several inputs should have the same shape."""

    free: int | None = None
    """The axis in which they may differ, counted from −1 at the end."""
    broadcasts: bool = False
    """Whether an axis of 1, or a missing one, fits any other."""


@dataclass(frozen=True)
class ImageTooSmall:
    """A conflict: the node's window does not fit on the image."""


@dataclass(frozen=True)
class NeedsEmbedding:
    """A conflict: a text's tokens or a category's index arrive where numbers are needed."""

    given: WireType


Conflict = WrongShape | ShapeMismatch | ImageTooSmall | NeedsEmbedding


class ShapeConflict(GradwireError):
    """Raised when a node cannot take its inputs. `conflict` says in which way, so that a quick fix can be found."""

    def __init__(self, message: str, conflict: Conflict | None = None) -> None:
        super().__init__(message)
        self.conflict = conflict


@contextmanager
def as_conflict(conflict: Conflict | None, remedy: str = "") -> Iterator[None]:
    """Turn a ShapeError inside this context into a ShapeConflict, and append `remedy` to its message."""
    try:
        yield
    except ShapeError as error:
        raise ShapeConflict(f"{error} {remedy}".rstrip(), conflict) from None


FLAT = ("features",)

SEQUENCE = ("steps", "features")

IMAGE = ("height", "width", "channels")


@dataclass(frozen=True)
class WireType:
    """The static type of what a wire carries: a Signal without its value."""

    tensor: TensorType
    axes: tuple[str, ...]
    """The role of each axis after the batch."""
    field: Field | None = None
    """Set if the wire comes straight from the data, or through augmentation."""
    probabilities: bool = False
    extras: tuple[tuple[str, TensorType], ...] = ()

    @property
    def shape(self) -> Shape:
        """The shape of one sample, without the batch."""
        return self.tensor.shape[1:]

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names of the classes if the wire carries labels from the data, and else empty."""
        return self.field.labels.names if self.field and self.field.labels else ()

    @property
    def classes(self) -> int:
        """The number of classes, tokens or categories, or 0 if the wire carries numbers."""
        return self.field.ids.size if self.field and self.field.ids else len(self.class_names)

    def require_sequence(self) -> None:
        """Raise a ShapeConflict unless the axes are steps×features."""
        if self.axes != SEQUENCE:
            raise ShapeConflict(
                f"This node needs steps×features, but gets {self} {'×'.join(self.axes)}. "
                "Connect it to an Embedding or a series, before any Flatten or pooling over time.",
                WrongShape(self, (None, None)),
            )

    def require_image(self) -> None:
        """Raise a ShapeConflict unless the axes are height×width×channels."""
        if self.axes != IMAGE:
            raise ShapeConflict(
                f"This node needs height×width×channels, but gets {self} {'×'.join(self.axes)}. "
                "Connect it to images, before any Flatten or global pooling.",
                WrongShape(self, (None, None, None)),
            )

    def __str__(self) -> str:
        shape = shape_text(self.shape)
        if self.class_names:
            classes = f"{len(self.class_names)} classes"
            return f"{shape}, {classes}" if self.shape else classes
        if self.field and self.field.category_index:
            return f"1 of {len(self.field.category_index.categories):,}"
        return f"{shape} tokens" if self.field and self.field.tokens else shape
