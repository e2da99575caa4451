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
    """An input that should have another shape."""

    given: WireType
    wanted: Sizes


@dataclass(frozen=True)
class Disagreement:
    """Inputs that should have one shape."""

    free: int | None = None
    """The axis in which they may differ, counted from −1 at the end."""
    broadcasts: bool = False
    """Whether an axis of 1, or a missing one, fits any other."""


@dataclass(frozen=True)
class TooSmall:
    """An image on which the node's window does not fit."""


@dataclass(frozen=True)
class Unembedded:
    """A text's tokens, where numbers are needed."""

    given: WireType


Conflict = Misfit | Disagreement | TooSmall | Unembedded


class ShapeConflict(GradwireError):
    def __init__(self, message: str, conflict: Conflict | None = None) -> None:
        super().__init__(message)
        self.conflict = conflict


@contextmanager
def conflicting(conflict: Conflict | None, remedy: str = "") -> Iterator[None]:
    """Say what it means if an op that is written meanwhile refuses its inputs."""
    try:
        yield
    except ShapeError as error:
        raise ShapeConflict(f"{error} {remedy}".rstrip(), conflict) from None
