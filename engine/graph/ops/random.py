"""Random draws inside a step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

from ..tensors import Shaped, TensorGraph, TensorType, Value
from .leaves import Input

STEP_KEY = "step key"
"""The name of the input that carries the seed and the step to every draw."""


def step_key(graph: TensorGraph) -> Value:
    """Add the input that carries the seed and the step, which every `Draw` takes."""
    return graph.leaf(Input(STEP_KEY, TensorType((2,), "int")))


@dataclass(frozen=True)
class Draw(Shaped):
    """The base of ops that give random numbers. Takes the step key. Each `stream` name has its own numbers."""

    stream: str

    def within(self, path: str) -> Self:
        return replace(self, stream=f"{path}/{self.stream}")


@dataclass(frozen=True)
class Uniform(Draw):
    """Uniform numbers strictly between 0 and 1. They have 23 bits, and so are the same in either precision."""


@dataclass(frozen=True)
class Normal(Draw):
    """Normal numbers with mean 0 and variance 1."""


@dataclass(frozen=True)
class DropoutMask(Draw):
    """A dropout mask: 0 with probability `rate`, else 1 / (1 − rate)."""

    rate: float

    @property
    def threshold(self) -> int:
        """The value that an element's 32 random bits must reach for it to be kept."""
        return min(round(self.rate * 2**32), 2**32 - 1)
