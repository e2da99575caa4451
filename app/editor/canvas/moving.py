"""The gestures that move things: nodes with their notes and frames, reroute points, and a corner to resize by."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter

from ....nodes.document import Annotate, Annotation, Edit, Graph, LazyBatch, Position, SetPoints, Wire, detach, splice
from ....nodes.document.cards import HEADER, WIDTH, Box
from ..state.catalog import CatalogItem
from ..state.moved_items import MovedItems
from .annotations import SMALLEST
from .cards import Card, paint_card
from .geometry import CardLayout, nearest_on, snapped
from .gestures import Gesture
from .node_placement import spaced_place
from .scene import Scene
from .scene_view import SceneView

_MAGNET_PIXELS = 6


def wire_under(scene: Scene, box: Box, layout: CardLayout, name: str = "") -> Wire | None:
    """Return the wire that a dropped card would go on: of those under it, the nearest to its title."""
    if not layout.inputs or not layout.outputs:
        return None
    title = box.left + WIDTH / 2, box.top + HEADER / 2
    found = []
    for item in scene.wires_in(box):
        distance, _, place = nearest_on(item.polyline, title)
        wire_type = item.wire_type
        if wire_type and wire_type.class_names and not layout.inputs[0].takes_classes:
            continue
        if name not in (item.wire.source, item.wire.target) and box.grown(6).holds(Box.at(place, 0, 0)):
            found.append((distance, item.wire))
    return min(found, key=lambda one: one[0])[1] if found else None


def _in_row(scene: Scene, corner: Position, wire: Wire) -> Position:
    """A card that lands on a wire is level with one of the wire's nodes, if it nearly is."""
    tops = (scene.nodes[name].box.top for name in (wire.source, wire.target))
    return corner[0], next((top for top in tops if abs(top - corner[1]) <= HEADER), corner[1])


class _DropGesture(Gesture):
    """Drags a card that may be dropped on a wire."""

    wire: Wire | None = None

    def _landing(self, box: Box, name: str = "") -> Position:
        """Return where the card's corner comes to rest. On a wire, the other cards make room for it."""
        if self.wire:
            return _in_row(self.scene, box.corner, self.wire)
        corner = spaced_place(self.scene, box, name)
        return snapped(corner) if self.is_snapping else corner

    def paint(self, painter: QPainter) -> None:
        if self.wire:
            painter.strokePath(self.scene.wires[self.wire].path, self.pen("accent", 4))


class MoveNodes(_DropGesture):
    """Moves the selection by the node or annotation that was pressed. A node with no wires goes on the wire under it.

    With `detaching`, the nodes are taken out of their chain. A node that is pressed and not moved goes to `on_click`.
    """

    def __init__(
        self,
        view: SceneView,
        start: QPointF,
        pressed: str | Annotation,
        on_click: Callable[[str, QPointF], object],
        detaching: bool = False,
    ) -> None:
        super().__init__(view, start)
        self._pressed, self._on_click, self._detaching = pressed, on_click, detaching
        self._items = MovedItems.selected_in(self.document)
        graph = self.scene.graph
        self._corner = graph.nodes[pressed].position if isinstance(pressed, str) else pressed.position
        self._shift: Position = 0, 0
        self._guides: list[QLineF] = []
        self._loose = (
            self._items.nodes == (pressed,) and isinstance(pressed, str) and (detaching or not graph.wires_at(pressed))
        )

    def _align_to_neighbors(self, corner: Position) -> Position:
        moving, found = {*self._items.nodes}, list(corner)
        others = [item.box for item in self.scene.node_index.intersecting(self.view.in_view) if item.name not in moving]
        for axis in (0, 1):
            level = [box for box in others if abs(box[axis] - corner[axis]) * self.view.zoom <= _MAGNET_PIXELS]
            if box := min(level, key=lambda box: (abs(box[1 - axis] - corner[1 - axis]), box), default=None):
                found[axis] = box[axis]
                end = (box.left, corner[1]) if axis == 0 else (corner[0], box.top)
                self._guides.append(QLineF(*box.corner, *end))
        return found[0], found[1]

    def move(self) -> None:
        if not self.moved:
            return
        self._guides = []
        travel = (self.point - self.start).toPoint()
        corner = self._corner[0] + travel.x(), self._corner[1] + travel.y()
        if self.is_snapping:
            corner = snapped(corner)
        elif isinstance(self._pressed, str) and self.view.zoom > 0.3:
            corner = self._align_to_neighbors(corner)
        self._shift = corner[0] - self._corner[0], corner[1] - self._corner[1]
        self.scene.preview(*self._items.shifted(self._shift))
        if self._detaching and not self.scene.hidden:
            own, wires = {*self._items.nodes}, self.scene.graph.wires
            self.scene.hide_wires(wire for wire in wires if (wire.source in own) != (wire.target in own))
        if self._loose:
            item = self.scene.nodes[self._items.nodes[0]]
            self.wire = wire_under(self.scene, item.box, item.layout, item.name)

    def paint(self, painter: QPainter) -> None:
        super().paint(painter)
        painter.setPen(self.pen("accent", 1, Qt.PenStyle.DotLine))
        painter.drawLines(self._guides)

    def _steps(self, graph: Graph) -> Iterator[Edit]:
        if self._detaching:
            yield detach(graph, self._items.nodes)
        x, y = self._corner[0] + self._shift[0], self._corner[1] + self._shift[1]
        if isinstance(self._pressed, str) and self._items.nodes == (self._pressed,):
            x, y = self._landing(Box.at((x, y), *self.scene.nodes[self._pressed].box.size), self._pressed)
        yield self._items.move((x - self._corner[0], y - self._corner[1]))
        if self.wire:
            yield from splice(graph, self._items.nodes[0], [self.wire])

    def finish(self) -> None:
        if not self.moved and isinstance(self._pressed, str):
            self._on_click(self._pressed, self.start)
        elif self.moved and self.wire:
            self.document.build("insert", LazyBatch(self._steps))
        elif self.moved and any(self._shift):
            self.document.do_here("detach" if self._detaching else "move", LazyBatch(self._steps))


class DragFromPalette(_DropGesture):
    """Drags a new node in from the palette. `key` names one of the document's catalog items."""

    pans_at_edge = False

    def __init__(self, view: SceneView, start: QPointF, key: str, item: CatalogItem) -> None:
        super().__init__(view, start)
        self.key = key
        node = item.kind.parse(item.settings)
        self._card = Card(CardLayout(node.input_ports(), node.output_ports()), item.title, node.family)

    @property
    def _corner(self) -> Position:
        corner = (self.point - QPointF(WIDTH / 2, HEADER / 2)).toPoint()
        return snapped((corner.x(), corner.y())) if self.is_snapping else (corner.x(), corner.y())

    @property
    def _box(self) -> Box:
        return Box.at(self._corner, WIDTH, self._card.layout.height)

    def move(self) -> None:
        self.wire = wire_under(self.scene, self._box, self._card.layout)

    def paint(self, painter: QPainter) -> None:
        super().paint(painter)
        painter.save()
        painter.setOpacity(0.7)
        painter.translate(*self._corner)
        paint_card(painter, self._card, self.view.zoom)
        painter.restore()

    def finish(self) -> None:
        wire = self.wire
        corner = self._landing(self._box)
        self.document.add_node(self.key, corner, then=lambda graph, name: splice(graph, name, [wire]) if wire else ())


class MovePoint(Gesture):
    """Moves one of a wire's reroute points."""

    def __init__(self, view: SceneView, start: QPointF, wire: Wire, index: int) -> None:
        super().__init__(view, start)
        self._wire, self._index = wire, index
        self._points = list(self.scene.graph.points[wire])

    def move(self) -> None:
        if self.moved:
            place = round(self.point.x()), round(self.point.y())
            stops = self.scene.wires[self._wire].stops
            beside = (stops[self._index + side][1] for side in (0, 2))
            level = next((y for y in beside if abs(y - place[1]) * self.view.zoom <= _MAGNET_PIXELS), place[1])
            self._points[self._index] = snapped(place) if self.is_snapping else (place[0], level)
            self.scene.preview(points={self._wire: self._points})

    def finish(self) -> None:
        if self.moved:
            self.document.do_here("move a reroute point", SetPoints(self._wire, tuple(self._points)))


class ResizeAnnotation(Gesture):
    """Resizes a note or a frame by its lower right corner."""

    cursor = Qt.CursorShape.SizeFDiagCursor

    def __init__(self, view: SceneView, start: QPointF, annotation: Annotation) -> None:
        super().__init__(view, start)
        self._before = self._now = annotation

    def move(self) -> None:
        width, height = self._before.size
        travel = (self.point - self.start).toPoint()
        size = max(width + travel.x(), SMALLEST[0]), max(height + travel.y(), SMALLEST[1])
        self._now = replace(self._before, size=size)
        self.scene.preview(annotations=[self._now])

    def finish(self) -> None:
        if self.moved:
            self.document.do_here("resize", Annotate(self._now.id, self._now))
