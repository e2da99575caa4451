"""The tuned CPU path: kernels compiled for this processor. Ops without one fall back to the reference."""

from .backend import CpuBackend

__all__ = ["CpuBackend"]
