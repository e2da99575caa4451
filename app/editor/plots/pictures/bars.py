"""Rows of values as bars: units, class probabilities, shares and gradient norms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....nodes.numerals import number_text
from ....inspection.pictures import Picture
from ...charts import Axis, Bars, ChartSpec, PointLabels, Rule, Span, percent_text
from ...charts.table import table_float
from .options import PictureOptions

_MIN_PITCH, _NAMED_PITCH, _MAX_PITCH = 12, 16, 30
"""The pixels from one horizontal bar to the next."""
_AXIS_HEIGHT, _LABEL_WIDTH = 36, 52


def _percent(share: float) -> str:
    return percent_text(round(share, 3))


def _room_for_labels(low: float, high: float, options: PictureOptions) -> Span:
    """Widen a range so that a value can be written after the longest bar."""
    share = min(_LABEL_WIDTH / max(0.7 * options.width, 1), 0.5)
    return low, low + (high - low or 1) / (1 - share)


def _horizontal(
    title: str,
    names: Sequence[str],
    values: NDArray[Any],
    x_axis: Axis,
    text: Callable[[float], str],
    options: PictureOptions,
) -> ChartSpec:
    """Named bars with their values. If they do not all fit, the first are in view, and zooming out shows the rest."""
    has_axis = options.height - _AXIS_HEIGHT >= min(len(values), 10) * _NAMED_PITCH
    height = options.height - (_AXIS_HEIGHT if has_axis else 0)
    in_view = max(min(len(values), int(height // _MIN_PITCH)), 1)
    spare = max(height / _MAX_PITCH - in_view, 0) / 2
    y_axis = Axis(names=names, name_share=0.48, span=(-0.5 - spare, in_view - 0.5 + spare), inverted=True)
    base = x_axis.span[0] if x_axis.log and x_axis.span else 0.0
    largest_first = np.argsort(-np.abs(values), kind="stable")
    texts = [text(value) for value in values[largest_first].tolist()]

    def describe(index: int) -> str:
        return f"{names[index]}\n{x_axis.title}: {text(float(values[index]))}"

    layers = [
        Bars(np.arange(len(values)), values, True, base=base, color=options.tint, opacity=0.8, describe=describe),
        PointLabels(np.maximum(values[largest_first], base), largest_first, texts, "right", size=10, color="text"),
    ]
    rows = [(name, table_float(value)) for name, value in zip(names, values.tolist(), strict=True)]
    header = ("name", x_axis.title)
    return ChartSpec(title, replace(x_axis, visible=has_axis), y_axis, layers, table=lambda: [header, *rows])


def _fractions(title: str, picture: Picture, most: float, options: PictureOptions) -> ChartSpec:
    """They keep their order if all fit, and otherwise the largest come first."""
    values, names = picture.values, list(picture.names)
    if len(values) * _MIN_PITCH > options.height:
        order = np.argsort(-values, kind="stable")
        values, names = values[order], [names[place] for place in order]
    step = 0.1
    if most > 0.4:
        step = 0.5 if most > 0.75 else 0.25
    ticks = [(share, _percent(share)) for share in np.arange(0, most + 1e-9, step).tolist()]
    x_axis = Axis(title, _room_for_labels(0, most, options), ticks=ticks)
    return _horizontal(title, names, values, x_axis, _percent, options)


def probabilities_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe class probabilities as bars on an axis up to 100 %."""
    return _fractions("Probability", picture, 1, options)


def shares_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a variable selection's weights as bars."""
    return _fractions("Selection weight", picture, float(picture.values.max()), options)


def named_values_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe named numbers as horizontal bars."""
    values, title = picture.values, picture.axes[0] or picture.quantity
    span = _room_for_labels(min(float(values.min()), 0), max(float(values.max()), 0), options)
    return _horizontal(title, picture.names, values, Axis(title, span), number_text, options)


def norms_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe each layer's gradient norm on a log axis. All layers stay in view."""
    values, title = picture.values, "Norm, relative to the loss's gradient"
    powers = np.log10(values[np.isfinite(values) & (values > 0)])
    low, high = _room_for_labels(math.floor(powers.min(initial=0) - 0.3), float(powers.max(initial=0)), options)
    x_axis = Axis(title, (10.0**low, 10.0**high), log=True)
    spec = _horizontal("Gradient norms", picture.names, values, x_axis, lambda norm: number_text(norm, 2), options)
    if len(values) * _MIN_PITCH > options.height - _AXIS_HEIGHT:
        spec = replace(spec, y=replace(spec.y, span=None))
    return replace(spec, x=x_axis)


def units_chart(picture: Picture, options: PictureOptions) -> ChartSpec:
    """Describe a vector as a bar for each unit or feature."""
    values, names = picture.values, picture.names
    if 0 < len(names) <= options.height // _NAMED_PITCH:
        return named_values_chart(picture, options)
    first = 0 if names else 1
    spare = max(6 - len(values), 0) / 2 + 0.6
    span = first - spare, first + len(values) - 1 + spare
    x_axis = Axis("Feature" if names else "Unit", span, names=names, whole=True)
    if not names and len(values) <= 6:
        x_axis = replace(x_axis, ticks=[(unit, str(unit)) for unit in range(1, len(values) + 1)])
    bars = Bars(np.arange(len(values)) + first, values, color=options.tint)
    layers = [Rule(y=0, color="raised", pickable=False), bars]
    return ChartSpec(picture.quantity, x_axis, Axis(picture.quantity), layers)
