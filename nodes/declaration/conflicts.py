"""What a node says about inputs whose shapes it cannot take, so that the cause and a fix can be looked for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...engine.errors import GradwireError
from ...engine.graph import ShapeError

if TYPE_CHECKING:
    from .builder import WireType

Sizes = tuple[int | None, ...]
"""A shape, with None where any size will do."""


@dataclass(frozen=True)
class Misfit:
    """A conflict: the input of type `given` should have the shape `wanted`."""

    given: WireType
    wanted: Sizes


@dataclass(frozen=True)
class Disagreement:
    """A conflict: several inputs should have the same shape."""

    free: int | None = None
    """The axis in which they may differ, counted from −1 at the end."""
    broadcasts: bool = False
    """Whether an axis of 1, or a missing one, fits any other."""


@dataclass(frozen=True)
class TooSmall:
    """A conflict: the node's window does not fit on the image."""


@dataclass(frozen=True)
class Unembedded:
    """A conflict: a text's tokens arrive where numbers are needed."""

    given: WireType


Conflict = Misfit | Disagreement | TooSmall | Unembedded


class ShapeConflict(GradwireError):
    """Raised when a node cannot take its inputs. `conflict` says in which way, so that a quick fix can be found."""

    def __init__(self, message: str, conflict: Conflict | None = None) -> None:
        super().__init__(message)
        self.conflict = conflict


@contextmanager
def conflicting(conflict: Conflict | None, remedy: str = "") -> Iterator[None]:
    """Turn a ShapeError inside this context into a ShapeConflict, and append `remedy` to its message."""
    try:
        yield
    except ShapeError as error:
        raise ShapeConflict(f"{error} {remedy}".rstrip(), conflict) from None
