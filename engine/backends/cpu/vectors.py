"""Small loops that kernels share.

Each walks a slice from index 0. That proves to the compiler that no index is negative, and lets it use vector
instructions.
"""

from __future__ import annotations

from ..backend import Array
from .jit import helper


@helper
def clear(target: Array) -> None:
    for index in range(len(target)):
        target[index] = 0


@helper
def accumulate(source: Array, target: Array) -> None:
    for index in range(len(target)):
        target[index] += source[index]


@helper
def sum_rows(matrix: Array, total: Array) -> None:
    clear(total)
    for row in range(len(matrix)):
        accumulate(matrix[row], total)


@helper
def bias_and_rectify(values: Array, bias: Array, slope: float) -> None:
    for index in range(len(values)):
        value = values[index] + bias[index]
        values[index] = value if value > 0 else value * slope
