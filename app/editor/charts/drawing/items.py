"""A pyqtgraph item for each kind of layer. Items are kept from one drawing to the next, since making them is slow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike, NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QGraphicsPathItem

from ..colors import lookup_table, resolve_color
from ..geometry import CoordinateSystem, floats, to_axis
from ..spec import Axis, Band, Bars, Boxes, ChartLayer, Color, Image, Line, Points, Rule

_SHARP_SIDE = 1024
"""Programs blur a small image in an SVG or PDF file, so it is enlarged to about this many pixels."""
_FARTHEST_PIXEL = 1e5


@dataclass(frozen=True)
class DrawingSpace:
    """The coordinates that items are drawn in.

    On the screen these are the axes' own, so that a pan changes no item. In a file they are pixels, since some programs
    would stretch the lines' widths along with the coordinates.
    """

    x: Axis
    y: Axis
    sharpness: float = 1.0
    """The screen's device pixel ratio."""
    pixels: CoordinateSystem | None = None

    def xs(self, values: ArrayLike) -> NDArray[Any]:
        """Return the items' coordinates for values of x."""
        if self.pixels:
            return self.pixels.x_pixels(values).clip(-_FARTHEST_PIXEL, _FARTHEST_PIXEL)
        return to_axis(self.x, values)

    def ys(self, values: ArrayLike) -> NDArray[Any]:
        """Return the items' coordinates for values of y."""
        if self.pixels:
            return self.pixels.y_pixels(values).clip(-_FARTHEST_PIXEL, _FARTHEST_PIXEL)
        return to_axis(self.y, values)

    def pen(self, color: Color, opacity: float, width: float, dashed: bool = False) -> QPen:
        """Return a pen whose width is in pixels, whatever the coordinates."""
        pen = QPen(resolve_color(color, opacity), width if self.pixels else width * self.sharpness)
        pen.setCosmetic(self.pixels is None)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap if dashed or opacity < 1 else Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        if dashed:
            pen.setDashPattern([4, 3])
        return pen


class _Area(QGraphicsPathItem):
    def paint(self, painter: QPainter, *arguments: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        super().paint(painter, *arguments)


class _Image(pg.ImageItem):  # type: ignore[misc]
    smooth = False

    def paint(self, painter: QPainter, *arguments: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.smooth)
        super().paint(painter, *arguments)


class _Dots(pg.ScatterPlotItem):  # type: ignore[misc]
    def mouseClickEvent(self, event: Any) -> None:
        """pyqtgraph would keep a click on a point from the view box, which reports it."""
        event.ignore()


class LayerItems:
    """Draws layers into a view box."""

    def __init__(self, box: Any) -> None:
        self._box = box
        self._spare: dict[type, list[Any]] = {}
        self.in_use: list[Any] = []

    def _acquire(self, kind: type) -> Any:
        if spare := self._spare.get(kind):
            item = spare.pop(0)
        else:
            item = pg.BarGraphItem(x0=[0], x1=[1], y0=[0], y1=[1]) if kind is pg.BarGraphItem else kind()
            self._box.addItem(item, ignoreBounds=True)
        item.setZValue(len(self.in_use))
        self.in_use.append(item)
        return item

    def draw(self, layers: Sequence[ChartLayer], space: DrawingSpace) -> None:
        """Replace what is drawn by these layers, reusing the items of the last drawing."""
        for item in self.in_use:
            self._spare.setdefault(type(item), []).append(item)
        self.in_use = []
        for layer in layers:
            match layer:
                case Line():
                    self._draw_line(layer, space)
                case Band():
                    self._draw_band(layer, space)
                case Points():
                    self._draw_points(layer, space)
                case Bars():
                    self._draw_bars(layer, space)
                case Image():
                    self._draw_image(layer, space)
                case Rule():
                    self._draw_rule(layer, space)
                case Boxes():
                    self._draw_boxes(layer, space)
        for items in self._spare.values():
            for item in items:
                self._box.removeItem(item)
        self._spare.clear()

    def _curve(self, xs: NDArray[Any], ys: NDArray[Any], pen: QPen, connect: str, antialias: bool = True) -> None:
        item = self._acquire(pg.PlotCurveItem)
        # One wide antialiased line through noisy points is very slow to fill, and many short ones are not.
        in_segments = pen.isCosmetic() and pen.style() == Qt.PenStyle.SolidLine
        item.setSegmentedLineMode("on" if in_segments else "off")
        item.setData(xs, ys, pen=pen, connect=connect, antialias=antialias or not pen.isCosmetic())

    def _draw_line(self, layer: Line, space: DrawingSpace) -> None:
        xs, ys = space.xs(layer.xs), space.ys(layer.ys)
        pen = space.pen(layer.color, layer.opacity, layer.width, layer.dashed)
        is_dense = layer.width <= 1 and len(xs) > 300
        if is_dense and not space.pixels:
            pen.setWidthF(1)  # Qt draws a line of one device pixel many times faster than any other.
        self._curve(xs, ys, pen, "finite", antialias=not is_dense)
        known = np.isfinite(ys)
        is_alone = known & ~np.append(known[1:], False) & ~np.append(False, known[:-1])
        marked = known if layer.markers else is_alone
        if marked.any():
            self._dots(xs[marked], ys[marked], layer, 3 + layer.width, space)

    def _draw_band(self, layer: Band, space: DrawingSpace) -> None:
        xs, low, high = space.xs(layer.xs), space.ys(layer.low), space.ys(layer.high)
        known = np.isfinite(xs) & np.isfinite(low) & np.isfinite(high)
        xs, low, high = xs[known], low[known], high[known]
        item = self._acquire(_Area)
        item.setPath(pg.arrayToQPath(np.append(xs, xs[::-1]), np.append(low, high[::-1])))
        item.setPen(QPen(Qt.PenStyle.NoPen))
        item.setBrush(resolve_color(layer.color, layer.opacity))

    def _dots(self, xs: NDArray[Any], ys: NDArray[Any], layer: ChartLayer, size: float, space: DrawingSpace) -> None:
        tint = resolve_color(layer.color, layer.opacity)
        is_hollow = isinstance(layer, Points) and layer.hollow
        pen = QPen(Qt.PenStyle.NoPen)
        if is_hollow or (size >= 6 and layer.opacity == 1):
            width = 2 if is_hollow else 0.8
            # In a file the symbol is scaled to its size, and its outline with it.
            pen = QPen(tint if is_hollow else resolve_color("panel"), width / size if space.pixels else width)
            pen.setCosmetic(space.pixels is None)
        known = np.isfinite(xs) & np.isfinite(ys)
        brush = None if is_hollow else tint
        item, on_screen = self._acquire(_Dots), space.pixels is None
        item.setData(xs[known], ys[known], size=size, pen=pen, brush=brush, pxMode=on_screen, antialias=True)

    def _draw_points(self, layer: Points, space: DrawingSpace) -> None:
        xs = space.xs(layer.xs)
        if layer.interval:
            ends = np.column_stack([space.ys(end) for end in layer.interval]).reshape(-1)
            self._curve(np.repeat(xs, 2), ends, space.pen(layer.color, layer.opacity, 1.2), "pairs")
        self._dots(xs, space.ys(layer.ys), layer, layer.size, space)

    def _draw_bars(self, layer: Bars, space: DrawingSpace) -> None:
        across, along = (space.ys, space.xs) if layer.horizontal else (space.xs, space.ys)
        middles, tops = floats(layer.positions), along(layer.values)
        bases = np.full(len(middles), along(layer.base)[0])
        sides = across(middles - layer.thickness / 2), across(middles + layer.thickness / 2)
        ends = bases, np.where(np.isfinite(tops), tops, bases)
        (x0, x1), (y0, y1) = (ends, sides) if layer.horizontal else (sides, ends)
        if len(middles):
            brush = resolve_color(layer.color, layer.opacity)
            self._acquire(pg.BarGraphItem).setOpts(x0=x0, x1=x1, y0=y0, y1=y1, pen=QPen(Qt.PenStyle.NoPen), brush=brush)
        if layer.interval:
            lanes = np.repeat(across(middles), 2)
            whiskers = np.column_stack([along(end) for end in layer.interval]).reshape(-1)
            xs, ys = (whiskers, lanes) if layer.horizontal else (lanes, whiskers)
            self._curve(xs, ys, space.pen("text", 1, 1.2), "pairs")

    def _draw_image(self, layer: Image, space: DrawingSpace) -> None:
        item, values = self._acquire(_Image), layer.values
        if space.pixels and not layer.smooth:
            for dimension in (0, 1):
                values = values.repeat(math.ceil(_SHARP_SIDE / values.shape[dimension]), dimension)
        item.smooth = layer.smooth
        item.setOpts(axisOrder="row-major")
        item.setOpacity(layer.opacity)
        if scale := layer.scale:
            levels = scale.low, scale.high if scale.high > scale.low else scale.low + max(1.0, abs(scale.low))
            item.setImage(values.astype(np.float32), levels=levels, lut=lookup_table(scale))
        else:
            item.setImage(np.ascontiguousarray(values, np.uint8), autoLevels=False, levels=None, lut=None)
        (left, right), (low, high) = space.xs(layer.spans[0]), space.ys(layer.spans[1])
        rows, columns = values.shape[:2]
        item.setTransform(QTransform((right - left) / columns, 0, 0, (high - low) / rows, left, low))

    def _draw_rule(self, layer: Rule, space: DrawingSpace) -> None:
        place = space.ys(layer.y or 0)[0] if layer.x is None else space.xs(layer.x)[0]
        if math.isfinite(place):
            item = self._acquire(pg.InfiniteLine)
            item.setAngle(0 if layer.x is None else 90)
            item.setPos(float(place))
            item.setPen(space.pen(layer.color, layer.opacity, layer.width, layer.dashed))

    def _draw_boxes(self, layer: Boxes, space: DrawingSpace) -> None:
        path = QPainterPath()
        for x, y, width, height in layer.boxes:
            (left, right), (low, high) = space.xs([x, x + width]), space.ys([y, y + height])
            path.addPolygon(QPolygonF(QRectF(left, low, right - left, high - low)))
        item = self._acquire(_Area)
        item.setPath(path)
        item.setPen(space.pen(layer.color, layer.opacity, layer.width))
        item.setBrush(Qt.BrushStyle.NoBrush)
