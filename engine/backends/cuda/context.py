"""Writing and launching CUDA C kernels.

A kernel's parameters are written from the arguments that it is launched with, so the two cannot disagree: CuPy would
not notice. Sizes are arguments too, so few kernels are compiled for one shape alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Step
from ..binding import KernelRegistry, ScratchAllocator, UnsupportedCase
from ..strides import coalesce_axes
from .blas import Blas, Product

TUNED_KERNELS = KernelRegistry()
tuned = TUNED_KERNELS.tuned

BLOCK, WARP = 256, 32
MAX_ELEMENTS = 2**31 - 8 * BLOCK
"""Kernels index with 32 bits."""
_LANES = 4
_WIDEST_FOR_A_WARP = 1024
_TYPES = {
    "float32": "float",
    "int32": "int",
    "uint32": "unsigned",
    "uint8": "unsigned char",
    "uint64": "unsigned long long",
}


@cache
def prelude() -> str:
    """Return the CUDA C helpers that are put before every kernel."""
    return Path(__file__).with_name("prelude.cuh").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Strided:
    """Marks a view whose kernel is given its strides. Any other array must be contiguous."""

    array: Array


@dataclass(frozen=True)
class Huge:
    """Marks a contiguous array that its kernel indexes with 64 bits."""

    array: Array


def parameter(name: str, given: Any) -> tuple[str, Any]:
    """Return the C declaration for a kernel's argument, and what is passed for it."""
    if isinstance(given, int):
        given = np.int32(given)
    elif isinstance(given, float):
        given = np.float32(given)
    if isinstance(given, np.generic):
        return f"{_TYPES[given.dtype.name]} {name}", given
    array = given.array if isinstance(given, Strided | Huge) else given
    if not isinstance(given, Strided) and not array.flags.c_contiguous:
        raise ValueError(f"A kernel would read {name} as if it were contiguous.")
    span = sum((size - 1) * abs(stride) for size, stride in zip(array.shape, array.strides, strict=True))
    if span > array.dtype.itemsize * MAX_ELEMENTS and not isinstance(given, Huge):
        raise UnsupportedCase
    return f"{_TYPES[array.dtype.name]}* {name}", array


def lanes_for(width: int, *arrays: Array) -> int:
    """Return how many numbers a thread can load at once from arrays whose rows are multiples of `width` apart."""
    is_aligned = all(array.data.ptr % (_LANES * array.dtype.itemsize) == 0 for array in arrays)
    return _LANES if width % _LANES == 0 and is_aligned else 1


def _lanes_for_views(width: int, steps: Sequence[Sequence[int]], arrays: Sequence[Array]) -> int:
    """Along the last axis, each view must lie in order or repeat one number."""
    if set(steps[-1]) - {0, 1}:
        return 1
    in_order = [at for at, step in enumerate(steps[-1]) if step]
    pitch = math.gcd(width, *(own[at] for own in steps[:-1] for at in in_order))
    return lanes_for(pitch, *(arrays[at] for at in in_order))


@dataclass
class CudaKernelContext(ScratchAllocator):
    """Collects the launches and the scratch memory of one op while it is bound."""

    compiled: Callable[[str], Any]
    to_device: Callable[[NDArray[Any]], Array]
    blas: Blas
    tf32: bool
    launches: list[Step] = field(default_factory=list)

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
        """Launch a kernel with this body. An argument that is None is a null pointer to whole numbers.

        The grid has `copies` rows of `blocks`.
        """
        absent = "".join(f"const int* {name} = 0;\n" for name, given in arguments.items() if given is None)
        declared, given = zip(*(parameter(*pair) for pair in arguments.items() if pair[1] is not None), strict=True)
        head = f'extern "C" __global__ void __launch_bounds__({threads}) run({", ".join(declared)})'
        source = f"#define LANES {lanes}\n#define ROW_THREADS {row_threads}\n{prelude()}{head} {{\n{absent}{body}\n}}\n"
        self.launches.append(partial(self.compiled(source), (blocks, copies), (threads,), given))

    def each(self, axes: Mapping[str, int], body: str, /, lanes: int = 1, **arguments: Any) -> None:
        """Launch a thread for every `lanes` numbers of an array with these axes.

        The body has the flat index of the first as `i`, and its index along each axis by name.
        """
        if (places := math.prod(axes.values())) > MAX_ELEMENTS:
            raise UnsupportedCase
        start = "const int i = (blockIdx.x * blockDim.x + threadIdx.x) * LANES;\n"
        start += "if (i >= places) return;\nunsigned rest = i;\n"
        for name in list(axes)[:0:-1]:
            start += f"const int {name} = rest % {name}_count; rest /= {name}_count;\n"
        start += f"const int {next(iter(axes))} = rest;\n"
        counts = {f"{name}_count": size for name, size in axes.items()}
        if places:
            blocks = math.ceil(places / lanes / BLOCK)
            self.launch(blocks, BLOCK, start + body, {"places": places, **counts, **arguments}, lanes)

    def rows(self, count: int, width: int, body: str, loaded: Mapping[str, Array], /, **arguments: Any) -> None:
        """Launch a warp for each `row` of `width` numbers, or a block if it is wide.

        The body has the row's offset as `first`, and `leads` is true in one of its threads. It goes through the
        `loaded` arrays in lanes.
        """
        threads = WARP if width <= _WIDEST_FOR_A_WARP else BLOCK
        start = f"""
            const int row = blockIdx.x * ({BLOCK} / ROW_THREADS) + threadIdx.x / ROW_THREADS, first = row * width;
            const bool leads = threadIdx.x % ROW_THREADS == 0;
            if (row >= row_count) return;
        """
        given = {"row_count": count, "width": width, **loaded, **arguments}
        lanes = lanes_for(width, *loaded.values())
        self.launch(math.ceil(count * threads / BLOCK), BLOCK, start + body, given, lanes, threads)

    def views(self, body: str, inputs: Mapping[str, Array], outputs: Mapping[str, Array], /, **arguments: Any) -> None:
        """Launch an element-wise kernel over arrays of any strides that broadcast together.

        The body has one number of each array by name, and its flat `index`. It may read the outputs, and sets them.
        """
        arrays, first_output = {**inputs, **outputs}, next(iter(outputs.values()))
        if not first_output.size:
            return
        sizes, steps = coalesce_axes(first_output.shape, list(arrays.values()))
        lanes = _lanes_for_views(sizes[-1], steps, list(arrays.values()))
        loads, picks, stores = "", "const int index = i + lane;\n", ""
        for at, (name, array) in enumerate(arrays.items()):
            arguments[f"{name}_array"] = Strided(array)
            arguments |= {f"{name}_step{axis}": own[at] for axis, own in enumerate(steps)}
            place = " + ".join([f"{name}_array", *(f"a{axis} * {name}_step{axis}" for axis in range(len(sizes)))])
            number = "int" if array.dtype == np.int32 else "float"
            is_repeated = lanes > 1 and not steps[-1][at]
            found = f"({number})*({place})" if is_repeated else f"load<{number}>({place})"
            loads += f"Lanes<{number}> {name}_lanes = {found};\n"
            picks += f"{number}& {name} = {name}_lanes[lane];\n"
            if name in outputs:
                stores += f"store({place}, {name}_lanes);\n"
        axes = {f"a{axis}": size for axis, size in enumerate(sizes)}
        self.each(axes, f"{loads}EACH_LANE {{\n{picks}{body}\n}}\n{stores}", lanes, **arguments)

    def copy(self, source: Array | float, target: Array) -> None:
        """Launch a copy of a view, or of a constant, to `target`."""
        if isinstance(source, float):
            self.views("out = value;", {}, {"out": target}, value=source)
        else:
            self.views("out = x;", {"x": source}, {"out": target})

    def multiply(self, left: Array, right: Array, out: Array, *, adds: bool = False) -> None:
        """Launch products of stacked matrices that broadcast together. Each is row-major or column-major."""
        self.launches += self.blas.products(Product(left, right, out, adds), tf32=self.tf32)
