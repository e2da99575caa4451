"""What lies under the pointer, and the words for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF

from ....nodes.numerals import number_text
from .geometry import Frame, floats
from .spec import Axis, Band, Bars, Image, Layer, Line, Points, Rule, TipLine

_REACH = 12
"""How many pixels the pointer may miss a point or a line by."""
_MOST_LINES = 12


@dataclass(frozen=True)
class Hit:
    """A place in a chart, with the element there if there is one."""

    x: float
    y: float
    layer: Layer | None = None
    index: int = 0

    @property
    def cell(self) -> tuple[int, int]:
        """The row and column, if the layer is an image."""
        assert isinstance(self.layer, Image)
        return divmod(self.index, int(self.layer.values.shape[1]))


def _nearest(distances: NDArray[Any]) -> tuple[float, int] | None:
    distances = np.nan_to_num(distances, nan=np.inf)
    if not distances.size or distances.min() > _REACH:
        return None
    return float(distances.min()), int(distances.argmin())


def _near_line(xs: NDArray[Any], ys: NDArray[Any], pointer: QPointF) -> tuple[float, int] | None:
    """The distance to the nearest segment, and the nearer of its two ends."""
    if len(xs) < 2:
        return _nearest(np.hypot(xs - pointer.x(), ys - pointer.y()))
    across, down = np.diff(xs), np.diff(ys)
    along = ((pointer.x() - xs[:-1]) * across + (pointer.y() - ys[:-1]) * down) / (across**2 + down**2 + 1e-12)
    along = along.clip(0, 1)
    found = _nearest(np.hypot(xs[:-1] + along * across - pointer.x(), ys[:-1] + along * down - pointer.y()))
    if found is None:
        return None
    distance, segment = found
    # A point that lies on a line wins over it.
    return distance + 3, segment + round(along[segment])


def _in_bar(layer: Bars, x: float, y: float) -> int | None:
    """The whole lane of a bar counts, so that a short one can be pointed at."""
    offsets = np.abs(floats(layer.positions) - (y if layer.horizontal else x))
    return int(offsets.argmin()) if offsets.size and offsets.min() <= 0.65 * layer.thickness else None


def _in_image(layer: Image, x: float, y: float) -> int | None:
    (left, right), (low, high) = layer.spans
    rows, columns = layer.values.shape[:2]
    if not (left <= x < right and low <= y < high):
        return None
    row = min(int((y - low) / (high - low) * rows), rows - 1)
    column = min(int((x - left) / (right - left) * columns), columns - 1)
    if layer.values.ndim == 2 and np.isnan(layer.values[row, column]):
        return None
    return int(row * columns + column)


def _in_band(layer: Band, x: float, y: float) -> int | None:
    xs = floats(layer.xs)
    if not xs.size or not xs.min() <= x <= xs.max():
        return None
    index = int(np.abs(xs - x).argmin())
    return index if floats(layer.low)[index] <= y <= floats(layer.high)[index] else None


def pick(layers: Sequence[Layer], frame: Frame, pointer: QPointF) -> Hit:
    """The nearest point or line within reach, or else the topmost area under the pointer."""
    x, y = frame.values_at(pointer)
    marks: list[tuple[float, Hit]] = []
    areas: list[Hit] = []
    for layer in reversed([layer for layer in layers if layer.pickable]):
        near, inside = None, None
        match layer:
            case Points():
                near = _nearest(np.hypot(frame.across(layer.xs) - pointer.x(), frame.down(layer.ys) - pointer.y()))
            case Line():
                near = _near_line(frame.across(layer.xs), frame.down(layer.ys), pointer)
            case Bars():
                inside = _in_bar(layer, x, y)
            case Image():
                inside = _in_image(layer, x, y)
            case Band():
                inside = _in_band(layer, x, y)
        if near is not None:
            marks.append((near[0], Hit(x, y, layer, near[1])))
        if inside is not None:
            areas.append(Hit(x, y, layer, inside))
    if marks:
        return min(marks, key=lambda mark: mark[0])[1]
    return areas[0] if areas else Hit(x, y)


def _named(axis: Axis, value: float) -> str:
    return f"{axis.title}: {axis.value_text(value)}" if axis.title else axis.value_text(value)


def _range_text(axis: Axis, ends: Sequence[Any], index: int) -> str:
    return " to ".join(axis.value_text(floats(end)[index]) for end in ends)


def _image_facts(layer: Image, hit: Hit, frame: Frame) -> list[str]:
    facts = []
    for axis, value in ((frame.y, hit.y), (frame.x, hit.x)):
        if axis.visible:
            facts.append(_named(axis, round(value) if axis.whole else value))
    if scale := layer.scale:
        text = (scale.text or number_text)(float(layer.values[hit.cell]))
        facts.append(f"{scale.title}: {text}" if scale.title else text)
    return facts


def _facts(hit: Hit, frame: Frame) -> list[str]:
    layer, index = hit.layer, hit.index
    match layer:
        case Layer(describe=describe) if describe:
            return describe(index).splitlines()
        case Line():
            return [_named(frame.x, floats(layer.xs)[index]), _named(frame.y, floats(layer.ys)[index])]
        case Points():
            facts = [*layer.labels[index : index + 1]]
            facts += [_named(frame.x, floats(layer.xs)[index]), _named(frame.y, floats(layer.ys)[index])]
            return [*facts, _range_text(frame.y, layer.interval, index)] if layer.interval else facts
        case Band():
            return [_named(frame.x, floats(layer.xs)[index]), _range_text(frame.y, (layer.low, layer.high), index)]
        case Bars():
            across, along = (frame.y, frame.x) if layer.horizontal else (frame.x, frame.y)
            facts = [_named(across, floats(layer.positions)[index]), _named(along, floats(layer.values)[index])]
            return [*facts, _range_text(along, layer.interval, index)] if layer.interval else facts
        case Image():
            return _image_facts(layer, hit, frame)
    return []


def tip_for(hit: Hit, frame: Frame) -> list[TipLine]:
    """The name and the values of one element."""
    lines = [TipLine(fact) for fact in _facts(hit, frame)]
    if hit.layer and hit.layer.name:
        lines.insert(0, TipLine(hit.layer.name, hit.layer.color))
    return lines


def tip_along_x(layers: Sequence[Layer], frame: Frame, x: float) -> list[TipLine]:
    """The values of all named lines and bands that reach an x, at their nearest point."""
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
            lines.append(TipLine(f"{layer.name}  {_range_text(frame.y, ends, index)}", layer.color))
    if not places:
        return []
    return [TipLine(_named(frame.x, min(places, key=lambda place: abs(place - x)))), *lines[:_MOST_LINES]]


def rule_labels(layers: Sequence[Layer], frame: Frame, pointer: QPointF) -> list[TipLine]:
    """The labels of the vertical rules under the pointer, since not all of them find room in the chart."""
    rules = [layer for layer in layers if isinstance(layer, Rule) and layer.label]
    near = [rule for rule in rules if rule.x is not None and abs(frame.across(rule.x)[0] - pointer.x()) < 5]
    return [TipLine(rule.label) for rule in near[:3]]
