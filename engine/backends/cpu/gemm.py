"""The matrix product (GEMM) behind dense layers, convolutions, recurrent cells and attention.

A tile of a few rows by a few vectors stays in registers along the whole depth. The right side is packed into contiguous
panels. The left is read in place, and its rows and the segments of its depth may lie anywhere: given tables of their
offsets, the same code convolves without im2col.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..backend import Array
from . import processor
from .codegen import LANES, Code, Number, Pointer, Span
from .context import KernelContext
from .functions import rectify
from .jit import BoundFunction
from .loops import copy
from .reductions import blocks

TILE_ROWS = 6
_DEPTH, _ROWS, PANEL_FLOATS = 256, 40 * TILE_ROWS, 512 * LANES
"""A panel of this depth and size at most fits the first cache, and this many rows of the left side the second."""

PACKING_ROWS = 8 * TILE_ROWS
"""From this many rows on, packing the right side is a small part of a product."""

_SIDE = 8
"""The side of the squares in which a flipped right side is transposed."""

_STREAMED, _STREAMED_ROWS = 2**18, 16 * TILE_ROWS
"""Floats from which an array is taken to come from beyond the second cache, and the rows of a block of it."""


class Prefetch(NamedTuple):
    """Which array a narrow product prefetches, one block ahead. Otherwise it would wait on memory for its largest
    array.
    """

    array: str
    by_rows: bool
    """Whether blocks are of rows, or of the depth."""
    line: Any
    stride: Any
    """Floats to fetch for each step of a tile."""


class GemmLayout(NamedTuple):
    """The memory layout of out = left @ right, counted in floats. The depth is `segments` × `length`."""

    columns: Any
    length: Any
    """None if there is one segment, whose length each call gives instead of the number of segments."""
    left_rows: Any
    """The distance between rows, or a table of their places."""
    left_step: Any
    right_step: Any
    """From one row of the right side to the next or, if that is `flipped`, from one column to the next."""
    out_rows: Any
    flipped: bool = False
    segments: Any = None
    """A table of the offset of each segment in a row of the left side, if there are several."""
    bias: Any = None
    slope: Any = None
    packed: bool = False
    """Whether the right side is already in panels, each of the whole depth."""
    prefetch: Prefetch | None = None


@dataclass(frozen=True)
class Tiling:
    """The size of a product's register tiles, which is fixed when its code is generated."""

    width: int
    """The number of columns in a tile, and in a panel."""
    masked_loads: bool
    """Whether a masked load is as fast as a plain one."""

    @classmethod
    def of(cls, columns: int) -> Tiling:
        """Choose the widest tile that the registers hold, unless much of it would lie beyond the last column."""
        widths = (64, 32, 16) if LANES == 16 else (16,)
        best = min(widths, key=lambda width: (columns + -columns % width) * (1 + 6 / width))
        return cls(best, processor.HAS_MASKED_LOADS)

    @property
    def heights(self) -> tuple[int, ...]:
        """The tile heights to try, tallest first. Eight independent accumulators keep the processor busy."""
        return (8 if self.width == LANES else TILE_ROWS), 4, 2

    def suits(self, height: int, rows: Number) -> Number:
        """Emit whether the next tile should have this height. A two-row tile stalls, so 4 + 4 beats 6 + 2."""
        enough = rows > height - 2
        return enough & ((rows <= TILE_ROWS) | (rows > 8)) if height == TILE_ROWS else enough

    def loads(self, code: Code, span: Span, width: Number) -> Iterator[Span]:
        """Yield the masked `span` of `width` columns. Where masks are slow, a full panel gets a branch without one."""
        if self.masked_loads:
            yield span
            return
        with code.when(width.equals(self.width)):
            yield Span(span.start, span.lanes)
        with code.when(width < self.width):
            yield span


def _offset(rows: Pointer | Number, row: Number) -> Number:
    return rows[row] if isinstance(rows, Pointer) else row * rows


def _transposed(vectors: Sequence[Number]) -> Sequence[Number]:
    for size in (1, 2, 4):
        sides = [[(lane - size + _SIDE if lane & size else lane) + side for lane in range(_SIDE)] for side in (0, size)]
        vectors = [vectors[at & ~size].shuffle(sides[1 if at & size else 0], vectors[at | size]) for at in range(_SIDE)]
    return vectors


def _pack(
    code: Code,
    layout: GemmLayout,
    right: Pointer,
    top: Number,
    depth: Number,
    left: Number,
    width: Number,
    panel: Pointer,
    tiling: Tiling,
) -> None:
    across = tiling.width
    if not layout.flipped:
        source = right + top * layout.right_step + left
        for span in tiling.loads(code, code.span(0, width, across), width):
            for row in code.range(depth):
                (panel + row * across)[code.span(0, None, across)] = (source + row * layout.right_step)[span]
        return
    for half in code.range(0, across, _SIDE):
        columns = [right + (left + (half + at).minimum(width - 1)) * layout.right_step + top for at in range(_SIDE)]
        for span in code.spans(depth, _SIDE):
            for at, vector in enumerate(_transposed([column[span] for column in columns])):
                (panel + (span.start + at) * across + half)[code.span(0, None, _SIDE)] = vector


def _multiply(
    code: Code,
    left: Pointer,
    right: Pointer,
    out: Pointer,
    panel: Pointer,
    rows: Number,
    count: Number,
    adds: Number,
    layout: GemmLayout,
    tiling: Tiling,
) -> None:
    """Generate a product of `rows` rows and `count` segments. If `adds` is not 0, it accumulates into `out`."""
    length, count = (count, code.number(1)) if layout.length is None else (layout.length, count)
    across = tiling.width
    whole, deepest = code.span(0, None, across), min(_DEPTH, PANEL_FLOATS // across)
    together, piece = (code.number(deepest) // length).maximum(1), length // ((length + (deepest - 1)) // deepest)
    piece = (piece + _SIDE).minimum(deepest).minimum(length)
    prefetch, fetched = layout.prefetch, code.variable(0)

    def tile(height: int, row: Number, end: Number, column: Number, width: Number, part: tuple[Number, ...]) -> None:
        first, last, start, stop = part
        places = [row + at if at + 1 < height else (row + at).minimum(end - 1) for at in range(height)]
        sources = [left + _offset(layout.left_rows, place) + start * layout.left_step for place in places]
        some = code.span(column, width, across)
        totals = [code.variable(0.0, across) for _ in places]
        for span in tiling.loads(code, some, width):
            if layout.bias is not None:
                bias = layout.bias[span]
                for total in totals:
                    total.now = bias
            with code.when(adds.differs(0) | (first > 0) | (start > 0)):
                for total, place in zip(totals, places, strict=True):
                    total.now = (out + _offset(layout.out_rows, place))[span]
        read = code.variable(0)
        own = right + column * count * length + (first * length + start) * across if layout.packed else panel
        for segment in code.range(first, last):
            at = code.variable(0 if layout.segments is None else layout.segments[segment])
            for _ in code.range(start, stop):
                vector = (own + read.now)[whole]
                for total, source in zip(totals, sources, strict=True):
                    total.now += source[at.now] * vector
                at.now += layout.left_step
                read.now += across
                if prefetch:
                    ({"left": left, "right": right, "out": out}[prefetch.array] + fetched.now).prefetch()
                    fetched.now += prefetch.stride
        if layout.slope is not None:
            with code.when(last.equals(count) & stop.equals(length)):
                for total in totals:
                    total.now = rectify(total.now, layout.slope)
        for fits, span in ((width.equals(across), Span(column, across)), (width < across, some)):
            with code.when(fits):
                for total, place in zip(totals, places, strict=True):
                    (out + _offset(layout.out_rows, place))[span] = total.now

    for top, end in blocks(code, 0, rows, _STREAMED_ROWS if prefetch and prefetch.by_rows else _ROWS):
        if prefetch and prefetch.by_rows:
            fetched.now = end * prefetch.line
        for first in code.range(0, count.maximum(1), together):
            for start in code.range(0, length, piece):
                last, stop = (first + together).minimum(count), (start + piece).minimum(length)
                if prefetch and not prefetch.by_rows:
                    fetched.now = stop * prefetch.line
                for column, edge in blocks(code, 0, layout.columns, across):
                    if not layout.packed:
                        depth = (last - first) * (stop - start)
                        _pack(code, layout, right, first * length + start, depth, column, edge - column, panel, tiling)
                    row = code.variable(top)
                    # A tile with a row too many repeats its last.
                    for height in tiling.heights:
                        with code.while_loop(lambda: tiling.suits(height, end - row.now)):
                            tile(height, row.now, end, column, edge - column, (first, last, start, stop))
                            row.now += height


def epilogue(bias: Array | None, slope: float) -> dict[str, Any]:
    """Return the fields of a layout that add a bias and apply leaky ReLU. A slope of 1 means no ReLU."""
    return {"bias": bias, "slope": None if slope == 1 else float(slope)}


def product(context: KernelContext, layout: GemmLayout) -> BoundFunction:
    """Compile a product, called as routine(left, right, out, a task's panel, rows, segments, accumulate)."""
    return context.routine(_multiply, "ppppiii", layout, Tiling.of(layout.columns))


def repeated_product(context: KernelContext, left: Array, right: Array, out: Array) -> tuple[BoundFunction, Array]:
    """Compile a product whose right side is used many times. Returns the routine and the packed right side."""
    (depth, width), ordered = right.shape, context.scratch(*right.shape)
    across = Tiling.of(width).width
    if width % across:
        copy(context, right, ordered)
    else:
        copy(context, right.reshape(depth, -1, across).swapaxes(0, 1), ordered.reshape(-1, depth, across))
    return product(context, layout_of(left, ordered, out, packed=not width % across)), ordered


def panel_floats(depth: int) -> int:
    """Return the size of a panel for a product of this depth, whatever its tiling."""
    return min((depth + _SIDE) * 64, PANEL_FLOATS)


def panels(context: KernelContext, tasks: int) -> Array:
    """Allocate a packing buffer for each task."""
    return context.scratch(tasks, PANEL_FLOATS)


def offset_table(places: Any) -> Array:
    """Flatten offsets into an array that a kernel can index."""
    return np.ascontiguousarray(np.reshape(places, -1), np.int64)


def tile_steps(left: Array, right: Array) -> int:
    """Return how often the innermost loop of the product runs."""
    (height, depth), width = left.shape, right.shape[1]
    return int(-(-height // TILE_ROWS) * -(-width // Tiling.of(width).width) * depth)


def prefetch_of(left: Array, right: Array, out: Array) -> Prefetch | None:
    """Choose what a product of these matrices prefetches, if anything."""
    height, depth = left.shape
    by_rows = height > depth
    arrays = {"left": left, "out": out} if by_rows else {"left": left.T, "right": right}
    name = max(arrays, key=lambda name: arrays[name].size)
    size, steps = arrays[name].size, tile_steps(left, right)
    if size < max(_STREAMED, steps) or not arrays[name].flags.c_contiguous or not (by_rows or height <= _ROWS):
        return None
    return Prefetch(name, by_rows, arrays[name].shape[1], -(-size // steps))


def layout_of(left: Array, right: Array, out: Array, **more: Any) -> GemmLayout:
    """Describe views whose last two axes are matrices.

    One axis of `right`, and the last of `out`, must be contiguous.
    """
    (left_rows, left_step), (down, across) = ([stride // 4 for stride in view.strides[-2:]] for view in (left, right))
    flipped = across != 1 and right.shape[-1] > 1
    depth, columns = right.shape[-2:]
    right_step = across if flipped else down
    return GemmLayout(columns, depth, left_rows, left_step, right_step, out.strides[-2] // 4, flipped, **more)
