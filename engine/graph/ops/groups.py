"""Groups of ops that run as one kernel."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..tensors import Call, Op, TensorType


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


@dataclass(frozen=True)
class Batched(Op):
    """Independent ops of one kind and shape, such as a layer of all of an ensemble's members.

    It takes the inputs of each part in turn, and gives their outputs likewise. It is made after differentiation.
    """

    parts: tuple[Op, ...]
    inputs_each: int
    origins: tuple[str, ...] = ()
    """The node that each part came from."""

    def infer(self, *inputs: TensorType) -> tuple[TensorType, ...]:
        found = self.parts[0].infer(*inputs[: self.inputs_each])
        return (found if isinstance(found, tuple) else (found,)) * len(self.parts)

    def scratch(self, call: Call, batch: int) -> int:
        outputs = call.outputs[: len(call.outputs) // len(self.parts)]
        first = Call(self.parts[0], call.inputs[: self.inputs_each], outputs, call.origin)
        return len(self.parts) * first.op.scratch(first, batch)

    def bound(self, batch: int) -> Op:
        return replace(self, parts=tuple(part.bound(batch) for part in self.parts))
