"""What a tuned kernel is given when it is bound."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...graph import Op
from ..backend import Array, Step, Workspace
from .jit import Kernel

Binder = TypeVar("Binder", bound=Callable[..., Step | None])

BINDERS: dict[type[Op], Callable[..., Step | None]] = {}

_WORK_A_TASK = 400_000
"""Multiply-adds in a matrix product that are worth waking a thread for."""

ELEMENT = 16
"""What passing over one element in memory costs, in the same unit."""


def tuned(*op_types: type[Op]) -> Callable[[Binder], Binder]:
    """Register `binder(op, site, *inputs, *outputs)`. It returns None to leave a case to the reference."""

    def register(binder: Binder) -> Binder:
        BINDERS.update(dict.fromkeys(op_types, binder))
        return binder

    return register


@dataclass(frozen=True)
class Site:
    threads: int
    cache: Path | None
    workspace: Workspace

    def tasks(self, work: int, parts: int) -> int:
        """How many ways to split work that has `parts` indivisible parts.

        It depends on shapes and the thread count alone, which fixes the order of every sum.
        """
        return max(1, min(self.threads, parts, work // _WORK_A_TASK))

    def scratch(self, *shapes: tuple[int, ...]) -> list[Array]:
        """Arrays that hold their contents only while one op runs."""
        sizes = [math.prod(shape) for shape in shapes]
        padded = [size + -size % 16 for size in sizes]
        memory = self.workspace.take(4 * sum(padded)).view(np.float32)
        return [memory[sum(padded[:index]) :][: sizes[index]].reshape(shape) for index, shape in enumerate(shapes)]

    def step(self, kernel: Kernel, tasks: int, *arguments: Any) -> Step:
        return kernel.bind(tasks, arguments, self.cache)


def in_turn(*steps: Step) -> Step:
    def run() -> None:
        for step in steps:
            step()

    return run
