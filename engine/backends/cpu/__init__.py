"""The tuned CPU back end, whose kernels are written in Python and compiled by llvmlite.

Ops without a tuned kernel fall back on the reference.

- `backend` binds ops, through a `context` that collects their jobs.
- `codegen` turns Python's operators into LLVM IR, `jit` compiles it for this `processor`, and `kernel_cache` keeps it.
- `thread_pool` runs it, on threads that wait by `spinning`.
- `gemm`, `loops`, `functions`, `reductions`, `padding` and `windows` are the building blocks.
- The other modules hold one family of kernels each.

A function marked `@kernel` generates code: its arguments are symbolic. One marked `@tuned` binds an op to its arrays,
and chooses the kernels and the number of tasks. The op's class documents what it computes.
"""

from .backend import CpuBackend

__all__ = ["CpuBackend"]
