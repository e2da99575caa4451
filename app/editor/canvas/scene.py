"""The scene: an item for each node, wire and annotation of the open place, and finding what lies at a point."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

from PySide6.QtCore import QObject, QPointF, QRectF, Signal

from ....nodes import document as edits
from ....nodes.document import Annotation, Edit, Graph, Position, Wire
from ....nodes.document.cards import Box, box_around
from ..state.document import Document
from ..state.places import PortAddress
from ..state.run_session import RunSession
from .annotations import TITLE_HEIGHT, description_box
from .cards import OVERHANG
from .geometry import nearest_on
from .items import NodeItem, WireItem
from .live_values import LiveValues
from .quick_fixes import QuickFixes
from .spatial_index import SpatialIndex

_MAX_PATCHES = 24


class Scene(QObject):
    """The items of the open level of the graph, kept in step with the document and indexed by position.

    A gesture may show things elsewhere than the document has them, until `end_preview` is called.
    """

    changed = Signal()
    """Something needs painting. It is sent once, until `take_changes` is called."""

    def __init__(self, document: Document, session: RunSession, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self.live_values = LiveValues(document, session)
        self.quick_fixes = QuickFixes(document, self._nodes_with_errors, self)
        self.quick_fixes.found.connect(self.invalidate)
        self.painted: dict[NodeItem | WireItem, tuple[object, ...]] = {}
        """The live values that each item was last painted with, which tell when it must be painted again."""
        self._changes: list[Box] | None = []
        self._extent: tuple[Box | None, Box | None] | None = None
        self._rebuild()
        document.moved.connect(self._rebuild)
        document.edited.connect(self._apply_edit)
        document.analyzed.connect(self._collect_problems)
        document.history.indexChanged.connect(self._invalidate_all)
        document.selection_changed.connect(self._mark_selection)
        session.state.changed.connect(self._invalidate_live_values)

    @property
    def graph(self) -> Graph:
        """The graph that is shown: the top level, or the body of the open block."""
        return self.document.place.graph

    def invalidate(self, box: Box | None = None) -> None:
        """Mark an area, or everything, as needing to be painted again."""
        was_clean = self._changes == []
        if box is None or self._changes is None or len(self._changes) >= _MAX_PATCHES:
            self._changes = None
        else:
            self._changes.append(box)
        if was_clean:
            self.changed.emit()

    def take_changes(self) -> list[Box] | None:
        """Return the areas that were invalidated since the last call, or None if everything was."""
        changes, self._changes = self._changes, []
        return changes

    def _invalidate_all(self) -> None:
        self._extent = None
        self.invalidate()

    def _rebuild(self) -> None:
        self.nodes: dict[str, NodeItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self.annotations = dict(self.graph.annotations)
        self.hidden: set[Wire] = set()
        self.node_index, self.wire_index = SpatialIndex[NodeItem](), SpatialIndex[WireItem]()
        self._extent = None
        self._previewed_nodes: set[str] = set()
        self._previewed_wires: set[Wire] = set()
        self.selected = set(self.document.selected)
        self.painted.clear()
        self._collect_problems()
        for node in self.graph.nodes.values():
            self._apply_edit(edits.AddNode(node))
        self._route(self.graph.wires)

    def _index(self, item: NodeItem) -> None:
        self.node_index.insert(item, item.box)
        self.invalidate(item.box.grown(OVERHANG))

    def _measure(self, names: Iterable[str]) -> None:
        for name in names:
            self.nodes[name].measure()
            self._index(self.nodes[name])
            self._route(self.graph.wires_at(name))

    def _apply_edit(self, edit: Edit) -> None:
        self._extent = None
        self.invalidate()
        match edit:
            case edits.AddNode(node):
                self.nodes[node.id] = NodeItem(self.live_values, node.id)
                self._index(self.nodes[node.id])
            case edits.RemoveNode(name):
                item = self.nodes.pop(name)
                self.painted.pop(item, None)
                self.node_index.remove(item)
            case edits.MoveNode(name, position):
                self.nodes[name].move(position)
                self._index(self.nodes[name])
                self._route(self.graph.wires_at(name))
            case edits.SetSetting(str(name)) | edits.SetCollapsed(name) | edits.SetLabel(name):
                self._measure([name])
            case edits.AddWire(wire) | edits.SetPoints(wire) | edits.RemoveWire(wire):
                self._unroute(wire)
                self._route([] if isinstance(edit, edits.RemoveWire) else [wire])
                # A node of unknown type has the ports that its wires use.
                self._measure(name for name in (wire.source, wire.target) if self.nodes[name].family is None)
            case edits.Annotate():
                self.annotations = dict(self.graph.annotations)
            case edits.DefineBlock() | edits.EditOther():
                nodes = self.graph.nodes.values()
                self._measure(node.id for node in nodes if node.type.startswith(edits.BLOCK_PREFIX))

    def _collect_problems(self) -> None:
        self.live_values.refresh()
        self.problems = self.live_values.problems
        self.quick_fixes.refresh()
        self.invalidate()

    def _nodes_with_errors(self) -> Iterable[str]:
        return (name for name in self.problems if name in self.nodes and self.nodes[name].card.error)

    def _mark_selection(self) -> None:
        self.selected = set(self.document.selected)
        self.invalidate()

    def _invalidate_live_values(self) -> None:
        for item, before in list(self.painted.items()):
            if item.differs_from(before):
                del self.painted[item]
                self.invalidate(item.box.grown(OVERHANG))

    def show_gradients(self, shown: bool) -> None:
        """Turn the display of gradients on the wires on or off."""
        self.live_values.gradients_wanted = shown
        self.invalidate()

    def _unroute(self, wire: Wire) -> None:
        if item := self.wires.pop(wire, None):
            self.wire_index.remove(item)
            self.painted.pop(item, None)
            self.invalidate(item.box)

    def _route(self, wires: Iterable[Wire], points: Mapping[Wire, Sequence[Position]] | None = None) -> None:
        for wire in wires:
            source, target = self.nodes[wire.source], self.nodes[wire.target]
            stops = (
                source.layout.port_position(source.box.corner, wire.source_port, True),
                *(points if points and wire in points else self.graph.points).get(wire, ()),
                target.layout.port_position(target.box.corner, wire.target_port, False),
            )
            self._unroute(wire)
            item = self.wires[wire] = WireItem(self.live_values, wire, stops)
            self.wire_index.insert(item, item.box)
            self.invalidate(item.box)

    def _invalidate_labels(self, area: Box) -> None:
        """Have the labels of the wires near an area painted again, since they give way to cards."""
        if self._changes is not None:
            for item in self.wire_index.intersecting(area):
                if item.label:
                    self.invalidate(item.box)

    def preview(
        self,
        corners: Mapping[str, Position] = {},
        points: Mapping[Wire, Sequence[Position]] = {},
        annotations: Iterable[Annotation] = (),
    ) -> None:
        """Show nodes, reroute points and annotations where a gesture has them, without changing the document."""
        for name, corner in corners.items():
            before = self.nodes[name].box
            self.invalidate(before.grown(OVERHANG))
            self.nodes[name].move(corner)
            self._invalidate_labels(Box.around([before, self.nodes[name].box]).grown(OVERHANG))
            self._index(self.nodes[name])
        self._route({*points, *(wire for name in corners for wire in self.graph.wires_at(name))}, points)
        self._previewed_nodes.update(corners)
        self._previewed_wires.update(points)
        for annotation in annotations:
            self.annotations[annotation.id] = annotation
            self.invalidate()

    def hide_wires(self, wires: Iterable[Wire]) -> None:
        """Leave wires out until the preview ends."""
        self.hidden.update(wires)
        self.invalidate()

    def end_preview(self) -> None:
        """Show everything as the document has it again."""
        nodes = self.graph.nodes
        self.preview({name: nodes[name].position for name in self._previewed_nodes if name in nodes})
        self._route(self._previewed_wires & self.wires.keys())
        self._previewed_nodes, self._previewed_wires, self.hidden = set(), set(), set()
        self.annotations = dict(self.graph.annotations)
        self.invalidate()

    @property
    def description(self) -> str:
        """The description of the graph, or of the open block."""
        block = self.document.place.block
        return block.description if block else self.graph.description

    def _measured(self) -> tuple[Box | None, Box | None]:
        if self._extent is None:
            boxes = [item.box for item in self.nodes.values()] + list(map(box_around, self.annotations.values()))
            boxes += [Box.at(point, 0, 0).grown(6) for points in self.graph.points.values() for point in points]
            for start, *_, end in (item.stops for item in self.wires.values() if item.stops[-1] < item.stops[0]):
                boxes.append(Box(end[0] - 26, end[1], start[0] + 26, end[1]))  # It turns back at both ends.
            drawn = Box.around(boxes) if boxes else None
            above = description_box(self.description, drawn) if drawn and self.description else None
            whole = Box.around([drawn, above]) if drawn and above else drawn
            self._extent = whole, above
        return self._extent

    @property
    def extent(self) -> Box | None:
        """The box around all that is drawn, or None for an empty graph."""
        return self._measured()[0]

    @property
    def description_box(self) -> Box | None:
        """The box of the description, if there is one."""
        return self._measured()[1]

    def port_position(self, port: PortAddress) -> QPointF:
        """Return the centre of a port."""
        item = self.nodes[port.node]
        return QPointF(*item.layout.port_position(item.box.corner, port.name, port.is_output))

    def node_rect(self, name: str) -> QRectF:
        """Return the rectangle of a node's card."""
        return QRectF(self.nodes[name].outline)

    def z_order(self, item: NodeItem) -> tuple[bool, bool, Position, str]:
        """Return the sort key by which higher cards cover lower ones."""
        return item.name in self.selected, item.name in self.problems, item.box.corner, item.name

    def node_at(self, point: QPointF) -> str | None:
        """Return the id of the topmost node at a point."""
        under = self.node_index.intersecting(_near(point, 0.01))
        return max(under, key=self.z_order).name if under else None

    def ports_in(self, area: Box) -> list[PortAddress]:
        """Return the ports of all cards that intersect an area."""
        items = self.node_index.intersecting(area)
        return [PortAddress(item.name, *port) for item in items for port in item.layout.port_offsets]

    def port_at(
        self, point: QPointF, distance: float, wanted: Callable[[PortAddress], bool] = bool
    ) -> PortAddress | None:
        """Return the nearest port within a distance of a point, among those that are `wanted`."""
        away = {port: _length(self.port_position(port) - point) for port in self.ports_in(_near(point, distance))}
        within_reach = (port for port in away if away[port] <= distance and wanted(port))
        return min(within_reach, key=away.__getitem__, default=None)

    def wires_in(self, area: Box) -> list[WireItem]:
        """Return the visible wires that may cross an area, in a fixed order."""
        found = (item for item in self.wire_index.intersecting(area) if item.wire not in self.hidden)
        return sorted(found, key=lambda item: (item.wire.target, item.wire.target_port))

    def is_crossed(self, area: Box) -> bool:
        """Whether any wire crosses an area."""
        pieces = (piece for item in self.wires_in(area) for piece in pairwise(item.polyline))
        return any(area.meets(Box.around([Box.at(end, 1, 1) for end in piece])) for piece in pieces)

    def wire_at(self, point: QPointF, distance: float) -> Wire | None:
        """Return the nearest wire within a distance of a point."""
        items = self.wires_in(_near(point, distance))
        away = {item.wire: nearest_on(item.polyline, (point.x(), point.y()))[0] for item in items}
        return min((wire for wire in away if away[wire] <= distance), key=away.__getitem__, default=None)

    def point_at(self, point: QPointF, distance: float) -> tuple[Wire, int] | None:
        """Return a reroute point within a distance of a point, as its wire and its index."""
        for item in self.wires_in(_near(point, distance)):
            for index, one in enumerate(item.points):
                if _length(QPointF(*one) - point) <= distance:
                    return item.wire, index
        return None

    def annotation_at(self, point: QPointF) -> str | None:
        """Return the annotation at a point. Only a frame's title counts, so that a box can be dragged within it."""
        for one in sorted(self.annotations.values(), key=lambda one: (one.kind == "frame", one.size, one.id)):
            height = TITLE_HEIGHT if one.kind == "frame" else one.size[1]
            if Box.at(one.position, one.size[0], height).holds(_near(point, 0)):
                return one.id
        return None

    def handle_at(self, point: QPointF, distance: float) -> str | None:
        """Return the id of the annotation whose resize handle is within a distance of a point."""
        corners = {name: QPointF(*box_around(one)[2:]) - QPointF(4, 4) for name, one in self.annotations.items()}
        return next((name for name, corner in corners.items() if _length(corner - point) <= distance), None)


def _near(point: QPointF, distance: float) -> Box:
    return Box(point.x() - distance, point.y() - distance, point.x() + distance, point.y() + distance)


def _length(point: QPointF) -> float:
    return math.hypot(point.x(), point.y())
