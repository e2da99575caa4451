"""Batched ops. The same launch of all parts becomes one, since an ensemble's layers are too small to fill a GPU.

Each part is bound by its usual kernels, whose launches are only recorded. The parts' arrays lie anywhere, so a joined
launch finds their addresses in a table on the GPU.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from ...graph import ops
from ..backend import Array, Step
from ..binding import batched_parts
from .blas import Product
from .context import TUNED_KERNELS, WARP, CudaKernelContext, parameter, tuned

_READERS = {"float": "__int_as_float((int){})"}
"""How a number comes out of its word in the table. The other types need only a cast."""


@dataclass(frozen=True)
class _Kernel:
    """The arguments of `CudaKernelContext.launch`."""

    blocks: int
    threads: int
    body: str
    arguments: Mapping[str, Any]
    lanes: int
    row_threads: int

    @property
    def form(self) -> Hashable:
        """What must be equal for launches to be joined."""
        declared = tuple(name if given is None else parameter(name, given)[0] for name, given in self.arguments.items())
        return self.blocks, self.threads, self.body, declared, self.lanes, self.row_threads


@dataclass
class _Recorder(CudaKernelContext):
    """Notes the launches of one part."""

    recorded: list[_Kernel | Product] = field(default_factory=list)

    def launch(
        self,
        blocks: int,
        threads: int,
        body: str,
        arguments: Mapping[str, Any],
        lanes: int = 1,
        row_threads: int = WARP,
        copies: int = 1,
    ) -> None:
        self.recorded.append(_Kernel(blocks, threads, body, arguments, lanes, row_threads))

    def multiply(self, left: Array, right: Array, out: Array, *, adds: bool = False) -> None:
        self.recorded.append(Product(left, right, out, adds))


def _word(given: Any) -> int:
    """Return an array's address, or the bits of a number."""
    return int(given.view(np.uint32)) if isinstance(given, np.generic) else int(given.data.ptr)


def _holding(launch: Step, keeps_alive: object) -> None:
    """Run a launch whose table of addresses holds no reference to its arrays."""
    launch()


def _launch_joined(context: CudaKernelContext, kernels: Sequence[_Kernel]) -> None:
    """Launch kernels of one form as the rows of a grid. Each row reads its arguments from the table."""
    first, shared, start, columns = kernels[0], dict[str, Any](), "", list[list[Any]]()
    for name, given in first.arguments.items():
        own = [] if given is None else [parameter(name, kernel.arguments[name])[1] for kernel in kernels]
        if len(own) < 2 or (isinstance(own[0], np.generic) and len(set(map(_word, own))) == 1):
            shared[name] = given
            continue
        kind = parameter(name, given)[0].removesuffix(f" {name}")
        word = f"part_words[{len(columns)} * part_count + blockIdx.y]"
        start += f"{kind} {name} = {_READERS.get(kind, f'({kind}){{}}').format(word)};\n"
        columns.append(own)
    if columns:
        table = context.to_device(np.array([list(map(_word, own)) for own in columns], np.uint64))
        shared |= {"part_words": table, "part_count": len(kernels)}
    body = start + first.body
    context.launch(first.blocks, first.threads, body, shared, first.lanes, first.row_threads, len(kernels))
    context.launches[-1] = partial(_holding, context.launches[-1], columns)


@tuned(ops.Batched)
def _batched(op: ops.Batched, context: CudaKernelContext, *arrays: Array) -> None:
    """The parts are independent, so it is enough that each keeps the order of its own launches."""
    recorder, parts = _Recorder(context.shared, context.compiled, context.to_device, context.blas, context.tf32), []
    for part, own in batched_parts(op, arrays):
        TUNED_KERNELS.apply(part, recorder, *own)
        parts.append(recorder.recorded)
        recorder.recorded = []
    for launches in zip_longest(*parts):
        kernels, products = defaultdict[Hashable, list[_Kernel]](list), defaultdict[Hashable, list[Product]](list)
        for launch in launches:
            if isinstance(launch, _Kernel):
                kernels[launch.form].append(launch)
            elif launch:
                products[launch.form].append(launch)
        for alike in kernels.values():
            _launch_joined(context, alike)
        for together in products.values():
            context.launches += context.blas.batched_products(together, context.to_device, tf32=context.tf32)
