"""The table of reference kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ...graph import Op

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

KERNELS: dict[type[Op], Callable[..., Any]] = {}


def kernel(*op_types: type[Op]) -> Callable[[Kernel], Kernel]:
    """Register the decorated function as the reference kernel of these op types."""

    def register(function: Kernel) -> Kernel:
        KERNELS.update(dict.fromkeys(op_types, function))
        return function

    return register
