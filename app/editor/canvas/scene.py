"""The scene: an item for each node and wire of the document, and finding what lies at a point."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QLineF, QObject, QPointF, QRectF
from PySide6.QtWidgets import QGraphicsScene

from ....nodes.document import AddNode, AddWire, Edit, MoveNode, RemoveNode, RemoveWire, Wire
from ...api.watching import Picture, glimpse
from ..document import Document
from ..trainer import Trainer
from .cards import Card
from .geometry import HEADER, WIDTH, PortAddress
from .items import NodeItem, NoteItem, WireItem


class Scene(QGraphicsScene):
    """Every item is kept in a dict: Qt's own reference does not keep Python from freeing it."""

    def __init__(self, document: Document, trainer: Trainer, parent: QObject) -> None:
        super().__init__(-1e6, -1e6, 2e6, 2e6, parent)
        # The default index crashes when an item's bounds change.
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.document, self._trainer = document, trainer
        self.nodes: dict[str, NodeItem] = {}
        self.wires: dict[Wire, WireItem] = {}
        self._glimpses: dict[str, Picture | None] = {}
        self._gradients = False
        self.note = NoteItem()
        self.addItem(self.note)
        document.moved.connect(self._rebuild)
        document.edited.connect(self._follow)
        document.analyzed.connect(self._describe)
        document.history.indexChanged.connect(self._place_note)
        document.selection_changed.connect(self._mark_selection)
        trainer.changed.connect(self._show_run)

    def _rebuild(self) -> None:
        for item in (*self.nodes.values(), *self.wires.values()):
            self.removeItem(item)
        self.nodes, self.wires = {}, {}
        for node in self.document.place.graph.nodes.values():
            self._follow(AddNode(node))
        for wire in self.document.place.graph.wires:
            self._follow(AddWire(wire))
        self._describe()

    def _place_note(self) -> None:
        place, covered = self.document.place, QRectF()
        for name in self.nodes:
            covered |= self.frame(name)
        self.note.show_above(place.block.description if place.block else place.graph.description, covered)

    def _follow(self, edit: Edit) -> None:
        match edit:
            case AddNode(node):
                self.nodes[node.id] = NodeItem(Card.of(self.document, node.id, ()))
                self.nodes[node.id].setPos(*node.position)
                self.addItem(self.nodes[node.id])
            case RemoveNode(name):
                self.removeItem(self.nodes.pop(name))
            case MoveNode(name, position):
                self.place(name, QPointF(*position))
            case AddWire(wire):
                self.wires[wire] = WireItem()
                self.addItem(self.wires[wire])
                self._route([wire])
            case RemoveWire(wire):
                self.removeItem(self.wires.pop(wire))

    def _describe(self) -> None:
        analysis, problems = self.document.analysis, defaultdict(list)
        prefix = self.document.place.prefix
        for problem in analysis.problems:
            if problem.node and problem.node.startswith(prefix):
                name, _, inner = problem.node.removeprefix(prefix).partition("/")
                problems[name].append(replace(problem, message=f"In {inner}: {problem.message}") if inner else problem)
        for name, item in self.nodes.items():
            if (card := Card.of(self.document, name, problems[name])) != item.card:
                item.show_card(card)
        self._glimpses = {name: glimpse(self.document.report_of(prefix + name)) for name in self.nodes}
        for wire, line in self.wires.items():
            carried = analysis.type_on(replace(wire, source=prefix + wire.source))
            target = carried.field if carried and carried.field and carried.field.role == "target" else None
            line.tint, line.label = (
                ("target_wire", ", ".join(step.column for step in target.steps)) if target else ("wire", "")
            )
            if carried and carried.class_names:
                line.label += f" · {carried}"
        self._route(self.wires)
        self._place_note()
        self._show_run()

    def _mark_selection(self) -> None:
        selected = set(self.document.selected)
        for name, item in self.nodes.items():
            if item.selected != (name in selected):
                item.set_selected(name in selected)
        for wire, line in self.wires.items():
            if line.selected != (wire == self.document.selected_wire):
                line.selected = not line.selected
                line.update()

    def _show_run(self) -> None:
        activations, metrics = self._trainer.activations, self._trainer.validation
        findings = [one for one in self._trainer.findings if not one.is_fixed_in(self.document.analysis)]
        for name, item in self.nodes.items():
            picture, figure = self._glimpses.get(name), ""
            path = self.document.place.prefix + name
            if activations and self._trainer.in_run(path):
                if picture is None or picture.kind != "points":
                    picture = activations.thumbnails.get(path)
                if metrics and self._trainer.validation_holds and item.card.layout.compact:
                    figure = f"{metrics.get('heads', {}).get(name, metrics)['loss']:.3g}"
            badge = next((one.badge for one in findings if f"{one.node}/".startswith(f"{path}/")), "")
            if picture is not item.picture or (figure, badge) != (item.figure, item.badge):
                item.picture, item.figure, item.badge = picture, figure, badge
                item.update()
        examined, shown = self._trainer.examined, self._gradients or "gradients" in self._trainer.watch.pages
        for wire, line in self.wires.items():
            size = (
                examined.wires.get((self.document.place.prefix + wire.source, wire.source_port))
                if examined and shown
                else None
            )
            if size != line.gradient:
                line.gradient = size
                line.update()

    def show_gradients(self, shown: bool) -> None:
        self._gradients = shown
        self._show_run()

    def place(self, name: str, position: QPointF) -> None:
        """Show a node at a position, with its wires. A drag does this before the document hears of it."""
        self.nodes[name].setPos(position)
        graph = self.document.place.graph
        self._route([*graph.incoming[name].values(), *graph.outgoing[name]])

    def _route(self, wires: Iterable[Wire]) -> None:
        for wire in wires:
            ends = PortAddress(wire.source, wire.source_port, True), PortAddress(wire.target, wire.target_port, False)
            self.wires[wire].route(*map(self.spot, ends))

    def spot(self, port: PortAddress) -> QPointF:
        item = self.nodes[port.node]
        unknown = QPointF(WIDTH * port.is_output, HEADER / 2)
        return item.pos() + item.card.layout.ports().get((port.name, port.is_output), unknown)

    def frame(self, name: str) -> QRectF:
        return self.nodes[name].card.layout.card.translated(self.nodes[name].pos())

    def node_at(self, point: QPointF) -> str | None:
        under = [name for name in reversed(self.nodes) if self.frame(name).contains(point)]
        return max(under, key=lambda name: self.nodes[name].zValue(), default=None)

    def port_at(self, point: QPointF, distance: float) -> PortAddress | None:
        near = {
            PortAddress(name, *port): QLineF(item.pos() + spot, point).length()
            for name, item in self.nodes.items()
            if self.frame(name).adjusted(-distance, -distance, distance, distance).contains(point)
            for port, spot in item.card.layout.ports().items()
        }
        return min((port for port in near if near[port] <= distance), key=near.__getitem__, default=None)

    def wire_at(self, point: QPointF, distance: float) -> Wire | None:
        return next((wire for wire, line in self.wires.items() if line.touches(point, distance)), None)
