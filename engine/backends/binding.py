"""How a tuned back end's kernels are registered, and the scratch space that they get."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from ..graph import Op, ops
from .backend import Array

Binder = TypeVar("Binder", bound=Callable[..., None])


class UnsupportedCase(Exception):
    """Raised by a tuned kernel to leave a case to the reference kernel."""


class KernelRegistry(dict[type[Op], Callable[..., None]]):
    """The tuned kernels of one back end, by op type."""

    def tuned(self, *op_types: type[Op]) -> Callable[[Binder], Binder]:
        """Register `binder(op, context, *inputs, *outputs)`, which adds the op's kernels to the context."""

        def register(binder: Binder) -> Binder:
            self.update(dict.fromkeys(op_types, binder))
            return binder

        return register

    def apply(self, op: Op, context: ScratchAllocator, *arrays: Array) -> None:
        """Call the op's binder, or raise UnsupportedCase if it has none."""
        if type(op) not in self:
            raise UnsupportedCase
        self[type(op)](op, context, *arrays)


def group_members(op: ops.Siblings, arrays: Sequence[Array]) -> Iterator[tuple[Op, list[Array], Array, bool]]:
    """Yield each product of a group with its inputs, its output buffer, and whether it accumulates into that buffer."""
    first = len(arrays) - len(op.results)
    places, on_top = dict(zip(op.results, arrays[first:], strict=True)), set[int]()
    for at, (step, reads) in enumerate(op.steps, first):
        if isinstance(step, ops.Add):
            places |= dict.fromkeys(reads, places[at])
            on_top.add(max(reads))
    for at, (step, reads) in enumerate(op.steps, first):
        if not isinstance(step, ops.Add):
            yield step, [arrays[read] for read in reads], places[at], at in on_top


def batched_parts(op: ops.Batched, arrays: Sequence[Array]) -> Iterator[tuple[Op, list[Array]]]:
    """Yield each part of a batched op with its own inputs and outputs."""
    count, taken = len(op.parts), op.inputs_each
    inputs, outputs = arrays[: count * taken], arrays[count * taken :]
    given = len(outputs) // count
    for index, part in enumerate(op.parts):
        yield part, [*inputs[index * taken :][:taken], *outputs[index * given :][:given]]


class ScratchPool:
    """Scratch memory that all ops share. It grows by adding pieces, so that earlier arrays stay valid."""

    def __init__(self, allocate: Callable[[int], Array]) -> None:
        self.allocate = allocate
        self.pieces: list[Array] = []


@dataclass
class ScratchAllocator:
    """Hands out scratch arrays to one op. They do not overlap each other, but do overlap those of other ops."""

    shared: ScratchPool
    _used: dict[int, int] = field(default_factory=dict, kw_only=True)

    def scratch(self, *shape: int, dtype: Any = np.float32) -> Array:
        """Return an array that keeps its contents only while this op runs."""
        size, pieces = math.prod(shape) * np.dtype(dtype).itemsize, self.shared.pieces
        place = next((at for at, piece in enumerate(pieces) if self._used.get(at, 0) + size <= piece.size), len(pieces))
        if place == len(pieces):
            pieces.append(self.shared.allocate(max(size, 2**12)))
        start = self._used.get(place, 0)
        self._used[place] = start + size + -size % 64
        return pieces[place][start : start + size].view(dtype).reshape(shape)
