"""Batched ops. A thread takes whole parts, which are too small to share, and finds their data in its own cache."""

from __future__ import annotations

import numpy as np

from ...graph import ops
from ..backend import Array
from ..binding import batched_parts
from .codegen import Code, KernelTask, Number, Pointer
from .context import TUNED_KERNELS, KernelContext, kernel, tuned

_LARGE_PART = 2**18
"""From this many output values on, one part keeps any number of threads busy."""


@kernel
def _whole_parts(code: Code, task: KernelTask, jobs: Pointer, starts: Pointer, parts: Number) -> None:
    """`jobs` has three words for each job, as in the thread pool, and `starts` has the first job of each part."""
    for part in task.share(parts):
        for job in code.range(starts[part], starts[part + 1]):
            entry, arguments, tasks = (jobs[3 * job + at] for at in range(3))
            for index in code.range(tasks):
                code.call(entry, arguments, index, tasks)


@tuned(ops.Batched)
def batched(op: ops.Batched, context: KernelContext, *arrays: Array) -> None:
    parts = list(batched_parts(op, arrays))
    threads, count = context.threads, len(parts)
    if count % threads and arrays[-1].size >= _LARGE_PART:
        for part, own in parts:
            TUNED_KERNELS.apply(part, context, *own)
        return
    context.threads, starts = 1, [0]
    for part, own in parts:
        TUNED_KERNELS.apply(part, context, *own)
        starts.append(len(context.jobs))
    jobs, context.jobs, context.threads = context.jobs, [], threads
    table = np.array([(bound.entry, bound.block.ctypes.data, tasks) for bound, tasks in jobs], np.int64)
    context.kept.append(jobs)
    context.run(_whole_parts, context.spread(count), table, np.array(starts, np.int64), count)
