"""What a drag does. A gesture changes the document once, when it finishes, and can be cancelled until then."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QApplication

from ....nodes.document import Batch, Position, RemoveWire, SetPoints, Wire
from ....nodes.document.cards import box_around
from ..widgets.theme import color
from .geometry import box_between, nearest_on, rectangle
from .items import WireItem

if TYPE_CHECKING:
    from .canvas import Canvas


class Gesture:
    """Points are in the scene's coordinates."""

    cursor = Qt.CursorShape.ArrowCursor
    pans_at_edge = True

    def __init__(self, canvas: Canvas, start: QPointF) -> None:
        self.canvas, self.scene, self.document = canvas, canvas.scene, canvas.scene.document
        self.start = self.point = start
        self.moved = False
        """Whether it has gone further than a hand shakes in a click."""

    def follow(self, point: QPointF) -> None:
        self.point = point
        self.moved |= (point - self.start).manhattanLength() * self.canvas.zoom >= QApplication.startDragDistance() / 2
        self.move()

    def move(self) -> None:
        """The pointer is now at `point`."""

    def finish(self) -> None:
        """The scene has been restored by now."""

    def paint(self, painter: QPainter) -> None:
        """Over the scene."""

    def pen(self, tint: str, pixels: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
        return QPen(color(tint), pixels / self.canvas.zoom, style, Qt.PenCapStyle.RoundCap)


class PressFixButton(Gesture):
    """Of a fix's button. It counts if the pointer is still there when it lets go."""

    cursor, pans_at_edge = Qt.CursorShape.PointingHandCursor, False

    def finish(self) -> None:
        if (name := self.canvas.fix_at(self.point)) and name == self.canvas.fix_at(self.start):
            self.scene.quick_fixes.fixes[name][1]()


class Pan(Gesture):
    """With the right button and no movement, it asks for the menu."""

    cursor, pans_at_edge = Qt.CursorShape.ClosedHandCursor, False

    def __init__(self, canvas: Canvas, start: QPointF, asks: bool = False) -> None:
        super().__init__(canvas, start)
        self._asks = asks

    def move(self) -> None:
        if self.moved:
            self.canvas.pan_by((self.point - self.start) * self.canvas.zoom)

    def finish(self) -> None:
        if self._asks and not self.moved:
            self.canvas.ask_for_menu(self.start)


class BoxSelect(Gesture):
    """It takes the nodes that it touches, and the notes and frames that it holds."""

    def __init__(self, canvas: Canvas, start: QPointF, adding: bool) -> None:
        super().__init__(canvas, start)
        self._adding = adding

    def paint(self, painter: QPainter) -> None:
        if self.moved:
            area = box_between(self.start, self.point)
            painter.setPen(self.pen("accent", 1))
            painter.setBrush(color("accent", 30))
            painter.drawRect(rectangle(area))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRects([item.outline for item in self.scene.node_index.intersecting(area)])

    def finish(self) -> None:
        area, document = box_between(self.start, self.point), self.document
        touched = {item.name for item in self.scene.node_index.intersecting(area)}
        held = [name for name, one in self.scene.annotations.items() if area.holds(box_around(one))]
        document.select(
            [*document.selected * self._adding, *(name for name in self.scene.graph.nodes if name in touched)],
            annotations=[*document.selected_annotations * self._adding, *held],
        )


def with_point(item: WireItem, point: Position) -> tuple[Position, ...]:
    """A wire's points, with one more in its turn along the way."""

    def along(place: Position) -> tuple[int, float]:
        _, piece, (x, y) = nearest_on(item.polyline, place)
        return piece, abs(x - item.polyline[piece][0]) + abs(y - item.polyline[piece][1])

    index = sum(along(other) <= along(point) for other in item.points)
    return *item.points[:index], (round(point[0]), round(point[1])), *item.points[index:]


class Stroke(Gesture):
    """A free line, which does something to the wires that it crosses."""

    cursor, tint = Qt.CursorShape.CrossCursor, "accent"

    def __init__(self, canvas: Canvas, start: QPointF) -> None:
        super().__init__(canvas, start)
        self._line = [start]
        self.crossed: dict[Wire, Position] = {}

    def _crossings(self, start: QPointF, end: QPointF) -> Iterator[tuple[Wire, Position]]:
        for item in self.scene.wires_in(box_between(start, end).grown(1)):
            for first, second in pairwise(item.polyline):
                how, where = QLineF(start, end).intersects(QLineF(*first, *second))
                if how == QLineF.IntersectionType.BoundedIntersection:
                    yield item.wire, (where.x(), where.y())

    def move(self) -> None:
        self.crossed = dict(self._crossings(self._line[-1], self.point)) | self.crossed
        self._line.append(self.point)

    def paint(self, painter: QPainter) -> None:
        for wire in self.crossed:
            painter.strokePath(self.scene.wires[wire].path, self.pen(self.tint, 3))
        painter.setPen(self.pen("text", 1.5, Qt.PenStyle.DashLine))
        painter.drawPolyline(self._line)


class Cut(Stroke):
    tint = "error"

    def finish(self) -> None:
        if self.crossed:
            self.document.do_here("cut wires", Batch(tuple(map(RemoveWire, self.crossed))))


class Reroute(Stroke):
    def finish(self) -> None:
        edits = [SetPoints(wire, with_point(self.scene.wires[wire], point)) for wire, point in self.crossed.items()]
        if edits:
            self.document.do_here("add reroute points", Batch(tuple(edits)))
