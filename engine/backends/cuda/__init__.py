"""The GPU back end, through CuPy.

- `probe` finds out whether a GPU works.
- `backend` binds ops, through a `context` that generates and launches CUDA C, and `blas` for products.
- `replay` captures a step and checks it against the reference, and `transfers` uploads batches.
- The other modules hold one family of kernels each. The op's class documents what each computes.
"""

from .backend import CudaBackend
from .probe import probe_gpu

__all__ = ["CudaBackend", "probe_gpu"]
