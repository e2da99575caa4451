"""What a drag does. A gesture changes the document once, when it finishes, and can be cancelled until then."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPen
from PySide6.QtWidgets import QApplication, QGraphicsRectItem

from ....nodes.document import Batch, MoveNode, RemoveWire, Wire, connect
from ..theme import color
from .geometry import PortAddress
from .items import WireItem

if TYPE_CHECKING:
    from .view import Canvas


class Gesture:
    """Points are in the scene's coordinates."""

    def __init__(self, canvas: Canvas, start: QPointF) -> None:
        self.canvas, self.scene, self.document, self.start = canvas, canvas.board, canvas.board.document, start

    def move(self, point: QPointF) -> None:
        raise NotImplementedError

    def finish(self, point: QPointF) -> None:
        self.cancel()

    def cancel(self) -> None:
        """Leave the scene as the document has it."""

    def is_far(self, point: QPointF) -> bool:
        return (point - self.start).manhattanLength() * self.canvas.zoom >= QApplication.startDragDistance() / 2


class Pan(Gesture):
    def move(self, point: QPointF) -> None:
        self.canvas.pan_by((point - self.start) * self.canvas.zoom)


class MoveNodes(Gesture):
    def __init__(self, canvas: Canvas, start: QPointF, pressed: str) -> None:
        super().__init__(canvas, start)
        self.pressed, self.names, self.moved = pressed, self.document.selected, False

    def _positions(self, point: QPointF) -> dict[str, tuple[float, float]]:
        shift = (point - self.start).toPoint()
        origins = {name: self.document.place.graph.nodes[name].position for name in self.names}
        return {name: (x + shift.x(), y + shift.y()) for name, (x, y) in origins.items()}

    def move(self, point: QPointF) -> None:
        self.moved |= self.is_far(point)
        if self.moved:
            for name, position in self._positions(point).items():
                self.scene.place(name, QPointF(*position))

    def finish(self, point: QPointF) -> None:
        if self.moved:
            moves = Batch(tuple(MoveNode(*move) for move in self._positions(point).items()))
            if not self.document.do_here("move", moves):
                self.cancel()
        else:
            self.document.select([self.pressed])

    def cancel(self) -> None:
        for name in self.names:
            if name in self.document.place.graph.nodes:
                self.scene.place(name, QPointF(*self.document.place.graph.nodes[name].position))


class BoxSelect(Gesture):
    def __init__(self, canvas: Canvas, start: QPointF, kept: tuple[str, ...]) -> None:
        super().__init__(canvas, start)
        self.kept = kept
        self.box = QGraphicsRectItem(QRectF(start, start))
        self.box.setPen(QPen(color("accent"), 0))
        self.box.setBrush(color("accent", 30))
        self.box.setZValue(4)
        self.scene.addItem(self.box)

    def move(self, point: QPointF) -> None:
        self.box.setRect(QRectF(self.start, point).normalized())

    def finish(self, point: QPointF) -> None:
        area = QRectF(self.start, point).normalized()
        self.cancel()
        self.document.select(
            [*self.kept, *(name for name in self.scene.nodes if self.scene.frame(name).intersects(area))]
        )

    def cancel(self) -> None:
        self.scene.removeItem(self.box)


class DragWire(Gesture):
    """From any port. From an input that has a wire, it picks that wire up."""

    def __init__(self, canvas: Canvas, start: QPointF, port: PortAddress) -> None:
        super().__init__(canvas, start)
        self.lifted = None if port.is_output else self.document.place.graph.incoming[port.node].get(port.name)
        self.anchor = PortAddress(self.lifted.source, self.lifted.source_port, True) if self.lifted else port
        self.line = WireItem()
        self.line.setZValue(4)
        self.scene.addItem(self.line)
        if self.lifted:
            self.scene.wires[self.lifted].hide()
        self.move(start)

    def _landing(self, point: QPointF) -> PortAddress | None:
        """The port under the pointer or, over a card, its first free port that could take the wire."""
        if port := self.scene.port_at(point, self.canvas.reach):
            return port
        name = self.scene.node_at(point)
        if name is None or name == self.anchor.node:
            return None
        wired = self.document.place.graph.incoming[name]
        ports = [PortAddress(name, *port) for port in self.scene.nodes[name].card.layout.ports()]
        anchored = self.scene.nodes[self.anchor.node].card.layout
        wants_target = self.anchor.name == "target" or (
            self.anchor.is_output and self.anchor.name != anchored.outputs[0].name
        )
        return min(
            ports,
            key=lambda port: (
                port.is_output == self.anchor.is_output,
                not port.is_output and wired.get(port.name) not in (None, self.lifted),
                (port.name == "target") != wants_target,
            ),
            default=None,
        )

    def _wire_to(self, port: PortAddress) -> Wire | str:
        """The wire, or why there can be none."""
        if port.is_output == self.anchor.is_output:
            kind, other = ("outputs", "input, on the left") if port.is_output else ("inputs", "output, on the right")
            return f"Those are both {kind}. Drag to an {other} of a node."
        source, target = (port, self.anchor) if port.is_output else (self.anchor, port)
        wire = Wire(source.node, source.name, target.node, target.name)
        return self.document.place.graph.refusal(wire) or wire

    def move(self, point: QPointF) -> None:
        port = self._landing(point)
        port = None if port == self.anchor else port
        self.line.tint = "error" if port and isinstance(self._wire_to(port), str) else "accent"
        ends = [self.scene.spot(self.anchor), self.scene.spot(port) if port else point]
        self.line.route(*(ends if self.anchor.is_output else ends[::-1]))

    def finish(self, point: QPointF) -> None:
        port = self._landing(point)
        self.cancel()
        if port is None or port == self.anchor:
            if self.lifted:
                self.document.do_here("remove wire", RemoveWire(self.lifted))
            return
        wire = self._wire_to(port)
        if isinstance(wire, str):
            self.document.refused.emit(wire)
        elif wire != self.lifted and (self.lifted or wire not in self.scene.wires):
            self.document.do_here("wire", connect(self.document.place.graph, wire, instead_of=self.lifted))

    def cancel(self) -> None:
        self.scene.removeItem(self.line)
        if self.lifted in self.scene.wires:
            self.scene.wires[self.lifted].show()
