"""Heat maps with axes: weight matrices, sequences, and attention."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....nodes.numerals import number_text
from ....inspection.pictures import Picture
from ...charts import Axis, ChartSpec, ColorScale, Image, Span
from ...charts.table import table_float
from .color_scales import scale_for, signed_scale
from .options import ACROSS, BAR_WIDTH, DOWN, PictureOptions
from .tiling import ImageTiling

_ATTENTION = "Attention weight"


def _axis(title: str, names: Sequence[str], count: int, skip: int) -> tuple[Axis, Span]:
    """An axis of names or else of numbers from 1, and the range that the cells take on it."""
    if len(names) == count:
        return Axis(title, names=names), (-0.5, count - 0.5)
    return Axis(title, whole=True), (0.5, count * skip + 0.5)


def _cell_names(names: Sequence[str], count: int, skip: int = 1) -> Sequence[str]:
    return names if len(names) == count else [str(place * skip + 1) for place in range(count)]


def _heat_map(title: str, picture: Picture, values: NDArray[Any], scale: ColorScale) -> ChartSpec:
    """The picture's names are those of the columns, and its labels those of the rows."""
    rows, columns = values.shape
    x_title, y_title = picture.axes[0] or "Column", picture.axes[1] or "Row"
    x_axis, across = _axis(x_title, picture.names, columns, picture.skip[1])
    y_axis, down = _axis(y_title, picture.labels, rows, picture.skip[0])
    row_names = _cell_names(picture.labels, rows, picture.skip[0])
    column_names = _cell_names(picture.names, columns, picture.skip[1])

    def describe(index: int) -> str:
        row, column = divmod(index, columns)
        value = number_text(float(values[row, column]))
        return f"{y_title}: {row_names[row]}\n{x_title}: {column_names[column]}\n{scale.title}: {value}"

    def table() -> Iterator[Sequence[object]]:
        yield [f"{y_title} \\ {x_title}", *column_names]
        for name, line in zip(row_names, values.tolist(), strict=True):
            yield [name, *(table_float(value) for value in line)]

    image = Image(values, scale, (across, down), describe=describe)
    return ChartSpec(title, x_axis, replace(y_axis, inverted=True), [image], table=table)


def _marking_unknown(words: Sequence[str], unknown: Sequence[int]) -> tuple[str, ...]:
    """Put the words that are outside the vocabulary into brackets."""
    return tuple(f"[{word}]" if place in unknown else word for place, word in enumerate(words))


def matrix_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a matrix as a heat map. Weights always get a diverging scale."""
    make_scale = signed_scale if picture.quantity == "Weight" else scale_for
    return _heat_map("Matrix", picture, picture.values, make_scale(picture.values, picture.quantity))


def steps_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a sequence as a heat map with a column for each step."""
    words = _marking_unknown(picture.names, picture.unknown)
    turned = replace(picture, names=words, axes=("Token" if words else "Step", "Feature"), skip=(1, picture.skip[0]))
    return _heat_map("Sequence", turned, picture.values.T, scale_for(picture.values, picture.quantity))


def _head_rows(weights: NDArray[Any], queries: Sequence[str], keys: Sequence[str]) -> Iterator[Sequence[object]]:
    yield ["head", "query", *keys]
    for head, row in np.ndindex(*weights.shape[:2]):
        yield [head + 1, queries[row], *(table_float(value) for value in weights[head, row].tolist())]


def _all_heads(picture: Picture, options: PictureOptions) -> ChartSpec:
    weights = picture.values
    queries, keys = _cell_names(picture.labels, weights.shape[1]), _cell_names(picture.names, weights.shape[2])

    def describe(head: int, row: int, column: int) -> str:
        value = number_text(float(weights[head, row, column]))
        lines = f"Head {head + 1}", f"Query: {queries[row]}", f"Key: {keys[column]}", f"{_ATTENTION}: {value}"
        return options.tip(*lines)

    tiling = ImageTiling.fitted(weights.shape, options.width - BAR_WIDTH, options.height, captioned=True)
    layers = [
        tiling.image(weights, ColorScale(0, float(weights.max()), title=_ATTENTION), describe),
        tiling.captions([f"Head {head + 1}" for head in range(len(weights))]),
    ]
    table = partial(_head_rows, weights, queries, keys)
    return ChartSpec("Attention", ACROSS, DOWN, layers, square=len(queries) == len(keys), table=table)


def attention_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe the attention weights of one head, their mean over the heads, or all heads side by side."""
    keys, queries = (_marking_unknown(words, picture.unknown) for words in (picture.names, picture.labels))
    picture = replace(picture, names=keys, labels=queries, axes=("Key", "Query"))
    if options.all_heads:
        return _all_heads(picture, options)
    weights = picture.values.mean(axis=0) if options.head is None else picture.values[options.head]
    spec = _heat_map("Attention", picture, weights, ColorScale(0, float(weights.max()), title=_ATTENTION))
    # In a low view the cells are stretched, since the keys' names need the width.
    return replace(spec, square=options.height > options.width and len(keys) == len(queries))
