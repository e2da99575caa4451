"""One plain kernel for each op, written against an array module so that it runs on NumPy and on CuPy.

A kernel takes the op, the array module and the input arrays, and returns the outputs. The op's class documents what it
computes. `registry` holds the table of kernels, and each other module one family.
"""

from . import activations, arithmetic, fused, recurrence, sequences, statistics, updates, warps, windows
from .registry import KERNELS

__all__ = [
    "KERNELS",
    "activations",
    "arithmetic",
    "fused",
    "recurrence",
    "sequences",
    "statistics",
    "updates",
    "warps",
    "windows",
]
