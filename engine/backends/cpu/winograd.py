"""3×3 convolution by Winograd's F(2×2, 3×3), which takes 16 products for a tile of 2×2 results instead of 36.

A chunk of tiles is transformed, multiplied and transformed back while it is in cache. The transforms only add and
halve, so they lose about as much as the sums of a direct convolution do. Larger tiles would lose a digit more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph import ops
from ..backend import Array
from .codegen import Code, KernelTask, Number, Pointer
from .context import KernelContext, kernel, padded_size
from .functions import rectify
from .gemm import PANEL_FLOATS, TILE_ROWS, GemmLayout, offset_table, panels, product
from .jit import BoundFunction
from .loops import elementwise
from .padding import PaddedImages
from .reductions import join_totals, task_totals

_CACHED = 2**16
"""Floats of transformed tiles that the second cache holds beside the filters."""

Line = Callable[..., Sequence[Number]]


def is_faster(window: ops.Window, x: Array, filters: Array) -> bool:
    """Return whether Winograd is faster. It needs enough channels and tiles, and filters that stay in cache."""
    channels, width = filters.shape[2:]
    down, across = window.positions(x.shape)
    return bool(
        (window.size, window.stride, window.dilation) == ((3, 3), (1, 1), (1, 1))
        and max(window.before + window.after) <= 2
        and min(channels, width) >= 16
        and channels * width <= 128 * 128
        and min(down, across) >= 4
        and len(x) * down * across >= 1024
    )


def _both_ways(line: Line, values: Sequence[Number]) -> list[Number]:
    """A transform of a square's columns and then of its rows."""
    side = round(len(values) ** 0.5)
    columns = [line(*values[at::side]) for at in range(side)]
    return [value for row in zip(*columns, strict=True) for value in line(*row)]


def _of_pixels(a: Number, b: Number, c: Number, d: Number) -> list[Number]:
    return [a - c, b + c, c - b, b - d]


def _to_results(a: Number, b: Number, c: Number, d: Number) -> list[Number]:
    return [a + b + c, b - c - d]


def _of_upstream(a: Number, b: Number) -> list[Number]:
    return [a, a + b, a - b, -b]


def _of_filters(place: Number, *taps: Number) -> list[Number]:
    return _both_ways(lambda a, b, c: [a, (a + c + b) * 0.5, (a + c - b) * 0.5, c], taps)


def _to_filters(place: Number, *sums: Number) -> list[Number]:
    return _both_ways(lambda a, b, c, d: [a + (b + c) * 0.5, (b - c) * 0.5, d + (b + c) * 0.5], sums)


class _Tiles(NamedTuple):
    """The tiles of a group of images. A transformed tile is a row of 16 times its channels, and a gap."""

    padded: Any
    samples: Any
    together: Any
    in_image: Any
    chunk: Any
    corners: Any
    cells: Any
    """Where a tile's four results lie. One beyond the edge has the place of its neighbour within."""
    channels: Any
    width: Any
    pixels: Any
    results: Any
    panel: Any

    @classmethod
    def of(cls, context: KernelContext, window: ops.Window, x: Array, width: int) -> tuple[_Tiles, int]:
        """Lay out the tiles, and return them with the number of tasks."""
        (down, across), channels = window.positions(x.shape), x.shape[3]
        ys, xs = np.arange(0, down, 2), np.arange(0, across, 2)
        count, most = len(ys) * len(xs), max(_CACHED // (16 * (channels + width)), 8 * TILE_ROWS)
        tasks = context.tasks(len(x) * down * across * channels * width * 4, len(x), len(x) * count // most)
        together = min(-(-most // count), -(-len(x) // tasks))
        chunk = -(-together * count // max(together * count // most, 1))
        after = window.after[0] + down % 2, window.after[1] + across % 2
        padded = PaddedImages.of(context, x.shape, window.before, after, tasks, together)
        rows, columns = (np.minimum(np.add.outer(at, [0, 1]), end - 1) for at, end in ((ys, down), (xs, across)))
        cells = np.add.outer(np.arange(together) * down * across, rows[:, None, :, None] * across + columns[:, None])
        places = offset_table(padded.offsets(ys, xs, channels, together)), offset_table(cells * width)
        pixels, results = (context.scratch(tasks, chunk, _row(size)) for size in (channels, width))
        return cls(
            padded, len(x), together, count, chunk, *places, channels, width, pixels, results, panels(context, tasks)
        ), tasks

    def own(self, task: KernelTask) -> tuple[Pointer, Pointer, Pointer]:
        """A task's transformed pixels and results, and its panel."""
        rows = task.index * self.chunk
        panel = self.panel + task.index * PANEL_FLOATS
        return self.pixels + rows * _row(self.channels), self.results + rows * _row(self.width), panel

    def chunks(self, code: Code, task: KernelTask, source: Pointer, images: Number) -> Iterator[tuple[Number, Number]]:
        """Emit a loop that transforms the input a chunk at a time, yielding the first tile and the count."""
        for first in code.range(0, images * self.in_image, self.chunk):
            count = self.chunk.minimum(images * self.in_image - first)
            for tile in code.range(count):
                corner, row = source + self.corners[first + tile], self.own(task)[0] + tile * _row(self.channels)
                places = [corner + y * self.padded.padded_line + x * self.channels for y in range(4) for x in range(4)]
                for span in code.spans(self.channels):
                    for at, value in enumerate(_both_ways(_of_pixels, [place[span] for place in places])):
                        (row + at * self.channels)[span] = value
            yield first, count


def _row(channels: Any) -> Any:
    return 16 * channels + 16


@kernel
def _convolve(
    code: Code,
    task: KernelTask,
    tiles: _Tiles,
    images: Pointer,
    filters: Pointer,
    routine: Callable[..., None],
    out: Pointer,
    out_size: Number,
    then: Callable[..., None] | None,
    bias: Pointer | None,
    slope: Number | None,
) -> None:
    (pixels, results, panel), channels, width = tiles.own(task), tiles.channels, tiles.width
    for source, sample, some in tiles.padded.groups(code, task, images, tiles.samples, tiles.together):
        target = out + (sample if then is None else task.index) * out_size
        for first, count in tiles.chunks(code, task, source, some):
            for part in code.range(16):
                left, right = pixels + part * channels, filters + part * channels * width
                routine(left, right, results + part * width, panel, count, 1, 0)
            for tile in code.range(count):
                row, cells = results + tile * _row(width), [tiles.cells[4 * (first + tile) + at] for at in range(4)]
                for span in code.spans(width):
                    found = _both_ways(_to_results, [(row + at * width)[span] for at in range(16)])
                    # Backwards, so that a result within the edge is written over one beyond it.
                    for cell, value in reversed(list(zip(cells, found, strict=True))):
                        value = value if bias is None else value + bias[span]
                        (target + cell)[span] = value if slope is None else rectify(value, slope)
        if then is not None:
            then(target, sample, some)


@kernel
def _correlate(
    code: Code,
    task: KernelTask,
    tiles: _Tiles,
    images: Pointer,
    upstream: Pointer,
    upstream_size: Number,
    routine: Callable[..., None],
    totals: Pointer,
    stride: Number,
) -> None:
    (pixels, results, panel), channels, width = tiles.own(task), tiles.channels, tiles.width
    for source, sample, some in tiles.padded.groups(code, task, images, tiles.samples, tiles.together):
        for first, count in tiles.chunks(code, task, source, some):
            for tile in code.range(count):
                row, cells = results + tile * _row(width), [tiles.cells[4 * (first + tile) + at] for at in range(4)]
                has_right, has_below = cells[1].differs(cells[0]), cells[2].differs(cells[0])
                for span in code.spans(width):
                    a, b, c, d = ((upstream + sample * upstream_size + cell)[span] for cell in cells)
                    given = (
                        a,
                        has_right.select(b, 0.0),
                        has_below.select(c, 0.0),
                        (has_right & has_below).select(d, 0.0),
                    )
                    for at, value in enumerate(_both_ways(_of_upstream, given)):
                        (row + at * width)[span] = value
            adds, total = first + sample - task.bounds(tiles.samples)[0], totals + task.index * stride
            for part in code.range(16):
                left, right = pixels + part * channels, results + part * width
                routine(left, right, total + part * channels * width, panel, channels, count, adds)


def convolve(
    context: KernelContext,
    window: ops.Window,
    x: Array,
    filters: Array,
    out: Array | None,
    then: BoundFunction | None = None,
    bias: Array | None = None,
    slope: float | None = None,
) -> None:
    """Add the jobs of a forward convolution. With no `out`, each group's results go to `then`."""
    (down, across), (channels, width) = window.positions(x.shape), filters.shape[2:]
    transformed = context.scratch(16, channels, width)
    elementwise(context, _of_filters, [tap for row in filters for tap in row], list(transformed))
    tiles, tasks = _Tiles.of(context, window, x, width)
    size = down * across * width if then is None else padded_size(tiles.together * down * across * width)
    routine = product(context, GemmLayout(width, channels, _row(channels), 1, width, _row(width)))
    out = context.scratch(tasks, size) if out is None else out
    context.run(_convolve, tasks, tiles, x, transformed, routine, out, size, then, bias, slope)


def filter_gradient(context: KernelContext, window: ops.Window, x: Array, upstream: Array, out: Array) -> None:
    """Add the jobs that compute the filters' gradient."""
    channels, width = out.shape[2:]
    tiles, tasks = _Tiles.of(context, window, x, width)
    sums = context.scratch(16, channels, width)
    totals = task_totals(context, tasks, sums)
    routine = product(context, GemmLayout(width, None, 1, _row(channels), _row(width), width))
    context.run(_correlate, tasks, tiles, x, upstream, upstream[0].size, routine, totals, totals.shape[1])
    join_totals(context, totals, sums)
    elementwise(context, _to_filters, list(sums), [tap for row in out for tap in row])
