"""Writing kernels that sum columns. There are no atomics, so results repeat."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..backend import Array
from .context import BLOCK, WARP, CudaKernelContext, lanes_for

_ROWS_FOR_A_THREAD = 8
"""A thread gets at least so many rows, which pay for joining its sum with the others'."""
_MAX_BLOCKS, _MAX_PARTS = 2048, 512

_KERNEL = """
    const int tile = blockIdx.x % tiles, part = blockIdx.x / tiles % parts, o = blockIdx.x / tiles / parts;
    const int first = (tile * columns + threadIdx.x % columns) * LANES, rows_at_once = blockDim.x / columns;
    Floats sums[{terms}];
    if (first < c_count) {{
        _Pragma("unroll 4")
        for (int r = part * rows_at_once + threadIdx.x / columns; r < count; r += parts * rows_at_once) {{
            const int start = (o * count + r) * c_count + first;
            {loads}
            EACH_LANE {{
                const int c = first + lane;
                {picks}
                {additions}
            }}
            {stores}
        }}
    }}
    for (int k = 0; k < {terms}; k++) sums[k] = column_sum(sums[k], columns);
    if (threadIdx.x >= columns || first >= c_count) return;
    EACH_LANE {{
        const int c = first + lane, place = (o * parts + part) * c_count + c;
        float sum[{terms}];
        for (int k = 0; k < {terms}; k++) sum[k] = sums[k][lane];
        {finish}
    }}
"""


def sum_columns(
    context: CudaKernelContext,
    shape: Sequence[int],
    terms: Sequence[str],
    finish: str,
    inputs: Mapping[str, Array],
    outputs: Mapping[str, Array] | None = None,
    /,
    **arguments: Any,
) -> None:
    """Launch sums along the middle of three axes. Long columns are summed in parts, which a second kernel joins.

    Args:
        context: Where the launches go.
        shape: The sizes of the three axes, whose indices are `o`, `r` and `c`.
        terms: What is summed. They see the three indices, and one number of each input and output by name.
        finish: What is done with the `sum` of each term. It sees `o`, `c` and their flat index `place`.
        inputs: Arrays of this shape.
        outputs: Arrays of this shape that the terms assign to.
        arguments: What else the code names.
    """
    outer, count, inner = shape
    arrays = {**inputs, **(outputs or {})}
    lanes = lanes_for(inner, *arrays.values())
    columns = min(WARP // lanes, 2 ** (inner // lanes - 1).bit_length())
    tiles = math.ceil(inner / lanes / columns)
    parts = min(count * columns // (BLOCK * _ROWS_FOR_A_THREAD), _MAX_BLOCKS // (outer * tiles), _MAX_PARTS)

    def launch(parts: int, finish: str, **more: Array) -> None:
        body = _KERNEL.format(
            terms=len(terms),
            loads="".join(f"Floats {name}_lanes = load({name}_array + start);" for name in arrays),
            picks="".join(f"float& {name} = {name}_lanes[lane];" for name in arrays),
            additions="".join(f"sums[{at}][lane] += {term};" for at, term in enumerate(terms)),
            stores="".join(f"store({name}_array + start, {name}_lanes);" for name in outputs or ()),
            finish=finish,
        )
        sizes = {"count": count, "c_count": inner, "columns": columns, "tiles": tiles, "parts": parts}
        given = {f"{name}_array": array for name, array in arrays.items()}
        context.launch(outer * tiles * parts, BLOCK, body, sizes | given | arguments | more, lanes)

    if parts <= 2:
        launch(1, finish)
        return
    subtotals = {f"subtotal{at}": context.scratch(outer, parts, inner) for at in range(len(terms))}
    launch(parts, "".join(f"{name}[place] = sum[{at}];" for at, name in enumerate(subtotals)), **subtotals)
    _join(context, subtotals, finish, arguments)


def _join(
    context: CudaKernelContext, subtotals: Mapping[str, Array], finish: str, arguments: Mapping[str, Any]
) -> None:
    """Launch a warp for each column, which sums its parts."""
    outer, parts, inner = next(iter(subtotals.values())).shape
    body = f"const int place = row, o = row / c_count, c = row % c_count;\nfloat sum[{len(subtotals)}] = {{0}};\n"
    additions = "".join(f"sum[{at}] += {name}[(o * width + j) * c_count + c];" for at, name in enumerate(subtotals))
    body += f"""
        _Pragma("unroll 8")
        for (int j = threadIdx.x % ROW_THREADS; j < width; j += ROW_THREADS) {{ {additions} }}
        for (int k = 0; k < {len(subtotals)}; k++) sum[k] = row_sum(sum[k]);
        if (leads) {{ {finish} }}
    """
    context.rows(outer * inner, parts, body, {}, c_count=inner, **subtotals, **arguments)
