"""Writing and launching CUDA C kernels.

A kernel's parameters are written from the arguments that it is launched with, so the two cannot disagree: CuPy would
not notice. Sizes are arguments too, so a kernel's source depends on no shape.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..backend import Array, Step
from ..binding import KernelRegistry, ScratchAllocator, UnsupportedCase
from ..strides import coalesce_axes
from .blas import Blas

TUNED_KERNELS = KernelRegistry()
tuned = TUNED_KERNELS.tuned

BLOCK = 256
_MAX_ELEMENTS = 2**31 - BLOCK
_TYPES = {"float32": "float", "int32": "int", "uint32": "unsigned"}


@cache
def prelude() -> str:
    """Return the CUDA C helpers that are put before every kernel."""
    return Path(__file__).with_name("prelude.cuh").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Strided:
    """Marks a view whose kernel is given its strides. Any other array must be contiguous."""

    array: Array


def _parameter(name: str, given: Any) -> tuple[str, Any]:
    if isinstance(given, int):
        given = np.int32(given)
    elif isinstance(given, float):
        given = np.float32(given)
    if isinstance(given, np.generic):
        return f"{_TYPES[given.dtype.name]} {name}", given
    array = given.array if isinstance(given, Strided) else given
    if array is given and not array.flags.c_contiguous:
        raise ValueError(f"A kernel would read {name} as if it lay in order.")
    if (
        sum(size * abs(stride) for size, stride in zip(array.shape[:1], array.strides, strict=False))
        > 4 * _MAX_ELEMENTS
    ):
        raise UnsupportedCase
    return f"{_TYPES[array.dtype.name]}* {name}", array


@dataclass
class CudaKernelContext(ScratchAllocator):
    """Collects the launches and the scratch memory of one op while it is bound."""

    compiled: Callable[[str], Any]
    blas: Blas
    launches: list[Step] = field(default_factory=list)

    def _launch(self, blocks: int, threads: int, body: str, arguments: Mapping[str, Any]) -> None:
        """An argument that is None is a null pointer to whole numbers."""
        absent = "".join(f"const int* {name} = 0;\n" for name, given in arguments.items() if given is None)
        declared, given = zip(*(_parameter(*pair) for pair in arguments.items() if pair[1] is not None), strict=True)
        source = f'extern "C" __global__ void run({", ".join(declared)}) {{\n{absent}{body}\n}}\n'
        self.launches.append(partial(self.compiled(source), (blocks,), (threads,), given))

    def each(self, axes: Mapping[str, int], body: str, /, **arguments: Any) -> None:
        """Launch a thread for each flat index `i` of an array with these axes.

        The body has each axis's index by name.
        """
        if (places := math.prod(axes.values())) > _MAX_ELEMENTS:
            raise UnsupportedCase
        start = "const int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i >= places) return;\nint rest = i;\n"
        for name in list(axes)[:0:-1]:
            start += f"const int {name} = rest % {name}_count; rest /= {name}_count;\n"
        start += f"const int {next(iter(axes))} = rest;\n"
        counts = {f"{name}_count": size for name, size in axes.items()}
        if places:
            self._launch(-(-places // BLOCK), BLOCK, start + body, {"places": places, **counts, **arguments})

    def rows(self, count: int, width: int, body: str, /, **arguments: Any) -> None:
        """Launch a block for each `row` of `width` numbers. The body has the row's offset as `first`."""
        threads = min(BLOCK, max(32, 2 ** (width // 4).bit_length()))
        start = "const int row = blockIdx.x, first = row * width;\n"
        self._launch(count, threads, start + body, {"width": width, **arguments})

    def views(self, body: str, inputs: Sequence[Array], outputs: Sequence[Array], /, **arguments: Any) -> None:
        """Launch an element-wise kernel over arrays of any strides that broadcast together.

        The body reads the inputs as v0, v1 and so on, and sets out0, out1 and so on.
        """
        if not outputs[0].size:
            return
        arrays = [*inputs, *outputs]
        sizes, steps = coalesce_axes(outputs[0].shape, arrays)
        start = ""
        for at, array in enumerate(arrays):
            arguments[f"array{at}"] = Strided(array)
            arguments |= {f"step{at}_{axis}": own[at] for axis, own in enumerate(steps)}
            place = " + ".join(f"a{axis} * step{at}_{axis}" for axis in range(len(sizes)))
            name = f"v{at}" if at < len(inputs) else f"out{at - len(inputs)}"
            reference = "" if at < len(inputs) else "&"
            start += f"{_TYPES[array.dtype.name]}{reference} {name} = array{at}[{place}];\n"
        self.each({f"a{axis}": size for axis, size in enumerate(sizes)}, start + body, **arguments)

    def copy(self, source: Array | float, target: Array) -> None:
        """Launch a copy of a view, or of a constant, to `target`."""
        if isinstance(source, float):
            self.views("out0 = value;", [], [target], value=source)
        else:
            self.views("out0 = v0;", [source], [target])

    def sums(self, shape: Sequence[int], terms: Sequence[str], finish: str, /, **arguments: Any) -> None:
        """Launch sums along the middle of three axes. There are no atomics, so results are reproducible.

        The `terms` see the indices `o`, `r` and `c`, and the flat index `at`. `finish` sees `o`, `c`, their flat index
        `place`, and the `sum` of each term.
        """
        outer, count, inner = shape
        parts = 1 if count <= 64 else max(1, min(count // 16, 2**17 // (outer * inner)))
        start = f"const int terms = {len(terms)};\nfloat sum[terms] = {{0}};\n"
        added = "".join(f"sum[{at}] += {term};\n" for at, term in enumerate(terms))
        loop = (
            f"for (int r = part; r < count; r += part_count) {{\nint at = (o * count + r) * c_count + c;\n{added}}}\n"
        )
        start_and_loop = f"const int place = o * c_count + c;\n{start}{loop}"
        axes = {"o": outer, "part": parts, "c": inner}
        if parts == 1:
            self.each(axes, start_and_loop + finish, count=count, **arguments)
            return
        arguments |= {"count": count, "subtotals": self.scratch(outer * inner, parts, len(terms))}
        keep = "for (int k = 0; k < terms; k++) subtotals[(place * part_count + part) * terms + k] = sum[k];"
        self.each(axes, start_and_loop + keep, **arguments)
        join = """
            for (int k = 0; k < terms; k++) {
                ALONG(j, width) sum[k] += subtotals[(first + j) * terms + k];
                sum[k] = block_sum(sum[k]);
            }
            if (threadIdx.x > 0) return;
            const int place = row, o = row / c_count, c = row % c_count;
        """
        self.rows(outer * inner, parts, start + join + finish, c_count=inner, **arguments)

    def multiply(self, left: Array, right: Array, out: Array, *, adds: bool = False) -> None:
        """Launch products of stacked matrices that broadcast together. Each is row-major or column-major."""
        self.launches += self.blas.products(left, right, out, adds)
