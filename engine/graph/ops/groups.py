"""Groups of ops that run as one kernel."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..tensors import Op, TensorType


@dataclass(frozen=True)
class Group(Op):
    """The base of ops that hold a list of smaller ones. Groups are made after differentiation, so have no gradient.

    Values are numbered: first the inputs, and then each step's result.
    """

    steps: tuple[tuple[Op, tuple[int, ...]], ...]
    """Each op, with the values that it reads."""
    results: tuple[int, ...]
    origins: tuple[str, ...] = ()
    """The node that each step came from."""

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        types = list(inputs)
        for op, reads in self.steps:
            found = op.infer(*(types[at] for at in reads))
            assert isinstance(found, TensorType)
            types.append(found)
        return tuple(types[at] for at in self.results)

    def bound(self, batch: int) -> Op:
        return replace(self, steps=tuple((op.bound(batch), reads) for op, reads in self.steps))


@dataclass(frozen=True)
class Pointwise(Group):
    """A group of element-wise ops. All their results have one shape."""


@dataclass(frozen=True)
class Siblings(Group):
    """Small products that go through the same rows: a gate and its value, or all the gradients of those.

    A step is a Project, FusedProject or Outer of inputs, a Reduce of all of an input's rows, or the Add of two Projects
    that nothing else reads.
    """
