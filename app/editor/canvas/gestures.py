"""What a drag does. A gesture changes the document once, when it finishes, and can be cancelled until then."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QApplication

from ....nodes.document import Batch, Position, RemoveWire, SetPoints, Wire
from ....nodes.document.cards import box_around
from ..widgets.theme import color
from .geometry import box_between, nearest_on, rectangle
from .items import WireItem
from .scene_view import SceneView


class Gesture:
    """One drag, from the press to the release. Its points are in the scene's coordinates."""

    cursor = Qt.CursorShape.ArrowCursor
    pans_at_edge = True

    def __init__(self, view: SceneView, start: QPointF) -> None:
        self.view = view
        self.scene = view.scene
        self.document = view.scene.document
        self.is_snapping = False
        self.start = self.point = start
        self.moved = False
        """Whether the pointer has gone far enough for this to be a drag, and not a click."""

    def follow(self, point: QPointF, is_snapping: bool) -> None:
        """Take the pointer's new position, and whether positions are to snap to the grid."""
        self.point, self.is_snapping = point, is_snapping
        self.moved |= (point - self.start).manhattanLength() * self.view.zoom >= QApplication.startDragDistance() / 2
        self.move()

    def move(self) -> None:
        """Preview the effect of the pointer being at `point`."""

    def finish(self) -> None:
        """Make the gesture's edit. The scene's preview has ended by now."""

    def paint(self, painter: QPainter) -> None:
        """Paint the gesture's feedback over the scene."""

    def pen(self, tint: str, pixels: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
        """Return a pen that is so many pixels wide at any zoom."""
        return QPen(color(tint), pixels / self.view.zoom, style, Qt.PenCapStyle.RoundCap)


class PressFixButton(Gesture):
    """A press on a quick fix's button. It applies the fix if the pointer is still there at the release."""

    cursor = Qt.CursorShape.PointingHandCursor
    pans_at_edge = False

    def __init__(self, view: SceneView, start: QPointF, fix_at: Callable[[QPointF], str | None]) -> None:
        super().__init__(view, start)
        self._fix_at = fix_at

    def finish(self) -> None:
        name = self._fix_at(self.point)
        if name and name == self._fix_at(self.start):
            _, apply = self.scene.quick_fixes.fixes[name]
            apply()


class Pan(Gesture):
    """Drags the view. If the pointer has not moved, it calls `on_click`."""

    cursor = Qt.CursorShape.ClosedHandCursor
    pans_at_edge = False

    def __init__(self, view: SceneView, start: QPointF, on_click: Callable[[], object] | None) -> None:
        super().__init__(view, start)
        self._on_click = on_click

    def move(self) -> None:
        if self.moved:
            self.view.pan_by((self.point - self.start) * self.view.zoom)

    def finish(self) -> None:
        if self._on_click and not self.moved:
            self._on_click()


class BoxSelect(Gesture):
    """A rubber band that selects the nodes that it touches, and the notes and frames that it encloses."""

    def __init__(self, view: SceneView, start: QPointF, adding: bool) -> None:
        super().__init__(view, start)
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
        nodes = [name for name in self.scene.graph.nodes if name in touched]
        annotations = [name for name, one in self.scene.annotations.items() if area.holds(box_around(one))]
        if self._adding:
            nodes, annotations = [*document.selected, *nodes], [*document.selected_annotations, *annotations]
        document.select(nodes, annotations=annotations)


def with_point(item: WireItem, point: Position) -> tuple[Position, ...]:
    """Return a wire's reroute points, with one more inserted in its order along the wire."""

    def along(place: Position) -> tuple[int, float]:
        _, piece, (x, y) = nearest_on(item.polyline, place)
        return piece, abs(x - item.polyline[piece][0]) + abs(y - item.polyline[piece][1])

    index = sum(along(other) <= along(point) for other in item.points)
    return *item.points[:index], (round(point[0]), round(point[1])), *item.points[index:]


class Stroke(Gesture):
    """A freehand line that acts on the wires that it crosses."""

    cursor = Qt.CursorShape.CrossCursor
    tint = "accent"

    def __init__(self, view: SceneView, start: QPointF) -> None:
        super().__init__(view, start)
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
    """Removes the wires that it crosses."""

    tint = "error"

    def finish(self) -> None:
        if self.crossed:
            self.document.do_here("cut wires", Batch(tuple(map(RemoveWire, self.crossed))))


class Reroute(Stroke):
    """Adds a reroute point to each wire where it crosses it."""

    def finish(self) -> None:
        edits = [SetPoints(wire, with_point(self.scene.wires[wire], point)) for wire, point in self.crossed.items()]
        if edits:
            self.document.do_here("add reroute points", Batch(tuple(edits)))
