"""What a tuned kernel is given when it is bound."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...graph import Op
from ..backend import Array
from .code import Code, Number, Task
from .jit import Bound, bind
from .pool import Job

Binder = TypeVar("Binder", bound=Callable[..., None])

BINDERS: dict[type[Op], Callable[..., None]] = {}

_WORK_A_TASK = 100_000
"""Multiply-adds in a matrix product that are worth handing to another thread."""

ELEMENT = 12
"""What passing over one element in memory costs, in the same unit."""


class Declined(Exception):
    """A binder leaves this case to the reference kernel."""


def tuned(*op_types: type[Op]) -> Callable[[Binder], Binder]:
    """Register `binder(op, site, *inputs, *outputs)`, which tells the site what to run."""

    def register(binder: Binder) -> Binder:
        BINDERS.update(dict.fromkeys(op_types, binder))
        return binder

    return register


def kernel(write: Callable[..., None]) -> Callable[..., None]:
    """For `write(code, task, *arguments)`, which writes one task's share of some work."""

    @wraps(write)
    def entry(code: Code, index: Number, count: Number, *arguments: Any) -> None:
        write(code, Task(code, index, count), *arguments)

    return entry


class Scratch:
    """Memory that all ops share. It grows by pieces, so that what was handed out earlier is not kept twice."""

    def __init__(self, allocate: Callable[[int], Array]) -> None:
        self.allocate = allocate
        self.pieces: list[Array] = []


@dataclass
class Site:
    threads: int
    cache: Path | None
    shared: Scratch
    jobs: list[Job] = field(default_factory=list)
    kept: list[object] = field(default_factory=list)
    """What the jobs reach by address alone, and so must outlive them."""
    _used: dict[int, int] = field(default_factory=dict)

    def tasks(self, work: int, parts: int) -> int:
        """How many ways to split work that has `parts` indivisible parts.

        It depends on shapes and the thread count alone, which fixes the order of every sum.
        """
        return max(1, min(self.threads, parts, work // _WORK_A_TASK))

    def scratch(self, *shape: int, dtype: Any = np.float32) -> Array:
        """An array that holds its contents only while this op runs."""
        size, pieces = math.prod(shape) * np.dtype(dtype).itemsize, self.shared.pieces
        place = next((at for at, piece in enumerate(pieces) if self._used.get(at, 0) + size <= piece.size), len(pieces))
        if place == len(pieces):
            pieces.append(self.shared.allocate(max(size, 2**12)))
        start = self._used.get(place, 0)
        self._used[place] = start + size + -size % 64
        return pieces[place][start : start + size].view(dtype).reshape(shape)

    def run(self, write: Callable[..., None], tasks: int, *arguments: Any) -> None:
        """Add a `kernel` to what the op runs."""
        self.jobs.append((bind(write, "ii", arguments, self.cache), tasks))

    def routine(self, write: Callable[..., None], passed: str, *arguments: Any) -> Bound:
        """A function for a kernel to call."""
        return bind(write, passed, arguments, self.cache)


def padded(count: int) -> int:
    """Room for a task's floats that keeps the next task's off its cache lines."""
    return count + -count % 16 + 16
