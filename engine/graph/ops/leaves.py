"""Where values come from, and how they are written back to stored state."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, replace
from typing import Literal, Self

from ..tensors import Call, Op, Shape, ShapeError, TensorType

ROW_FACTORS = "row factors"
"""The name of the input that says how much each member of an ensemble learns from each row of a batch."""


@dataclass(frozen=True)
class Initializer:
    """How a stored array starts: `centre` plus `spread` times a draw of `form`. Uniform draws lie within ±1."""

    centre: float = 0.0
    spread: float = 0.0
    form: Literal["uniform", "normal", "orthogonal", "identity"] = "uniform"


@dataclass(frozen=True)
class Leaf(Op):
    """The base of named values that no kernel computes."""

    name: str

    def flops(self, call: Call) -> int:
        return 0


@dataclass(frozen=True)
class Input(Leaf):
    """A value that is fed in for each run of a Program."""

    type: TensorType

    def infer(self) -> TensorType:
        return self.type


@dataclass(frozen=True)
class State(Leaf):
    """An array in the state store, such as a running mean. A name that starts with `../` is another node's."""

    shape: Shape
    initializer: Initializer = Initializer()

    def infer(self) -> TensorType:
        return TensorType(self.shape)

    def within(self, path: str) -> Self:
        return replace(self, name=posixpath.normpath(f"{path}/{self.name}"))


@dataclass(frozen=True)
class Parameter(State):
    """A State that is learned. Weight decay applies only if `decays` is set."""

    decays: bool = True
    rate: float = 1.0
    """The factor on the learning rate. With 0 it is frozen."""
    optimizer: str = ""
    """Its own, if not the run's."""


@dataclass(frozen=True)
class Constant(Op):
    """A constant scalar."""

    value: float

    def infer(self) -> TensorType:
        return TensorType(())


@dataclass(frozen=True)
class Constants(Op):
    """A short constant vector."""

    values: tuple[float, ...]

    def infer(self) -> TensorType:
        return TensorType((len(self.values),))


@dataclass(frozen=True)
class Assign(Op):
    """Overwrite a State. Takes (state, value), and has no output."""

    writes_state = True

    def infer(self, state: TensorType, value: TensorType) -> tuple[()]:
        if state != value:
            raise ShapeError(f"Cannot store {value} in {state}.")
        return ()
