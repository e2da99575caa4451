"""The GPU back end, through CuPy.

- `probe` finds out whether a GPU works, and `trial` is what it runs there.
- `backend` binds ops, through a `context` that generates and launches CUDA C. `sums` generates the reductions.
- `blas` calls cuBLAS for products, through `libraries`.
- `batched` joins the launches of an ensemble's members.
- `kernel_check` compares each kernel with the reference before it is trusted.
- `runner` feeds a Program and replays it as a CUDA graph. `transfers` uploads batches, and keeps data on the GPU.
- The other modules hold one family of kernels each. The op's class documents what each computes.
"""

from .backend import CudaBackend
from .probe import probe_gpu

__all__ = ["CudaBackend", "probe_gpu"]
