"""The GPU, through CuPy."""

from .backend import CudaBackend
from .probe import probe_gpu

__all__ = ["CudaBackend", "probe_gpu"]
