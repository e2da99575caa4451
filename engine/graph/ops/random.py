"""Random draws inside a step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

from ..tensors import Shaped, TensorGraph, TensorType, Value
from .leaves import Input

STEP_KEY = "step key"
"""The name of the input that carries the seed and the step to every draw."""


def step_key(graph: TensorGraph) -> Value:
    return graph.leaf(Input(STEP_KEY, TensorType((2,), "int")))


@dataclass(frozen=True)
class Draw(Shaped):
    """Random numbers from the step key. Each `stream` draws its own."""

    stream: str

    def within(self, path: str) -> Self:
        return replace(self, stream=f"{path}/{self.stream}")


@dataclass(frozen=True)
class Uniform(Draw):
    """Strictly between 0 and 1. They have 23 bits, and so are the same in either precision."""


@dataclass(frozen=True)
class Normal(Draw):
    """With mean 0 and variance 1."""


@dataclass(frozen=True)
class DropoutMask(Draw):
    """0 with probability `rate`, else 1 / (1 − rate)."""

    rate: float

    @property
    def threshold(self) -> int:
        """An element is kept if its 32 random bits reach this."""
        return min(round(self.rate * 2**32), 2**32 - 1)
