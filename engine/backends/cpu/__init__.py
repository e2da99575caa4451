"""The tuned CPU path: Numba kernels that call BLAS. Ops without one fall back to the reference."""

from .backend import CpuBackend

__all__ = ["CpuBackend"]
