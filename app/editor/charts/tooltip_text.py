"""The lines of a chart's tooltip: the names and values of what lies under the pointer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF

from ....nodes.numerals import number_text
from .geometry import CoordinateSystem, floats
from .hit_testing import Hit
from .spec import Axis, Band, Bars, ChartLayer, Image, Line, Points, Rule, TipLine

_MAX_LINES = 12


def _named(axis: Axis, value: float) -> str:
    return f"{axis.title}: {axis.value_text(value)}" if axis.title else axis.value_text(value)


def _range_text(axis: Axis, ends: Sequence[Any], index: int) -> str:
    return " to ".join(axis.value_text(floats(end)[index]) for end in ends)


def _image_facts(layer: Image, hit: Hit, coords: CoordinateSystem) -> list[str]:
    facts = []
    for axis, value in ((coords.y, hit.y), (coords.x, hit.x)):
        if axis.visible:
            facts.append(_named(axis, round(value) if axis.whole else value))
    if scale := layer.scale:
        text = (scale.text or number_text)(float(layer.values[hit.cell]))
        facts.append(f"{scale.title}: {text}" if scale.title else text)
    return facts


def _facts(hit: Hit, coords: CoordinateSystem) -> list[str]:
    layer, index = hit.layer, hit.index
    match layer:
        case ChartLayer(describe=describe) if describe:
            return describe(index).splitlines()
        case Line():
            return [_named(coords.x, floats(layer.xs)[index]), _named(coords.y, floats(layer.ys)[index])]
        case Points():
            facts = [*layer.labels[index : index + 1]]
            facts += [_named(coords.x, floats(layer.xs)[index]), _named(coords.y, floats(layer.ys)[index])]
            return [*facts, _range_text(coords.y, layer.interval, index)] if layer.interval else facts
        case Band():
            return [_named(coords.x, floats(layer.xs)[index]), _range_text(coords.y, (layer.low, layer.high), index)]
        case Bars():
            across, along = (coords.y, coords.x) if layer.horizontal else (coords.x, coords.y)
            facts = [_named(across, floats(layer.positions)[index]), _named(along, floats(layer.values)[index])]
            return [*facts, _range_text(along, layer.interval, index)] if layer.interval else facts
        case Image():
            return _image_facts(layer, hit, coords)
    return []


def tip_for(hit: Hit, coords: CoordinateSystem) -> list[TipLine]:
    """Return the name and the values of one element."""
    lines = [TipLine(fact) for fact in _facts(hit, coords)]
    if hit.layer and hit.layer.name:
        lines.insert(0, TipLine(hit.layer.name, hit.layer.color))
    return lines


def tip_along_x(layers: Sequence[ChartLayer], coords: CoordinateSystem, x: float) -> list[TipLine]:
    """Return the values of all named lines and bands that reach an x, at their nearest point."""
    lines: list[TipLine] = []
    places: list[float] = []
    for layer in layers:
        if not isinstance(layer, Line | Band) or not layer.name or not layer.pickable:
            continue
        xs = floats(layer.xs)
        if not xs.size:
            continue
        half_step = float(np.ptp(xs)) / (len(xs) - 1) / 2 if len(xs) > 1 else 0.5
        index = int(np.abs(xs - x).argmin())
        ends = (layer.ys,) if isinstance(layer, Line) else (layer.low, layer.high)
        if xs.min() - half_step <= x <= xs.max() + half_step and np.isfinite(floats(ends[0])[index]):
            places.append(xs[index])
            lines.append(TipLine(f"{layer.name}  {_range_text(coords.y, ends, index)}", layer.color))
    if not places:
        return []
    return [TipLine(_named(coords.x, min(places, key=lambda place: abs(place - x)))), *lines[:_MAX_LINES]]


def rule_labels(layers: Sequence[ChartLayer], coords: CoordinateSystem, pointer: QPointF) -> list[TipLine]:
    """Return the labels of the vertical rules under the pointer, since not all of them find room in the chart."""
    rules = [layer for layer in layers if isinstance(layer, Rule) and layer.label]
    near = [rule for rule in rules if rule.x is not None and abs(coords.x_pixels(rule.x)[0] - pointer.x()) < 5]
    return [TipLine(rule.label) for rule in near[:3]]
