"""The gestures that draw a wire, or take a wire's end elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from ....nodes.document import AddWire, Edit, Graph, LazyBatch, RemoveWire, Wire, connect
from ...authoring.port_compatibility import wire_fits
from ..state.places import PortAddress
from ..widgets.theme import color
from .geometry import PORT_RADIUS, wire_path
from .gestures import Gesture
from .painting import FAR_ZOOM
from .scene_view import SceneView

_SNAP_PIXELS = 34


def wire_between(first: PortAddress, second: PortAddress) -> Wire:
    """Return the wire that joins an output and an input, given in either order."""
    source, target = (first, second) if first.is_output else (second, first)
    return Wire(source.node, source.name, target.node, target.name)


class DragWire(Gesture):
    """Draws a wire from a port. From an input that has a wire, it picks that wire up.

    A new wire that is dropped on nothing goes to `on_empty_drop`, with the point and the port that it starts at.
    """

    cursor = Qt.CursorShape.CrossCursor

    def __init__(
        self,
        view: SceneView,
        start: QPointF,
        port: PortAddress,
        on_empty_drop: Callable[[QPointF, PortAddress], object],
    ) -> None:
        super().__init__(view, start)
        self._on_empty_drop = on_empty_drop
        graph = self.scene.graph
        self.lifted = None if port.is_output else graph.incoming[port.node].get(port.name)
        self.anchor = PortAddress(self.lifted.source, self.lifted.source_port, True) if self.lifted else port
        self.landing: PortAddress | None = None
        self._looping = graph.upstream([self.anchor.node]) if self.anchor.is_output else graph.downstream(port.node)
        self._fitting: dict[PortAddress, bool] = {}
        self.scene.hide_wires(filter(None, [self.lifted]))

    def fits(self, port: PortAddress) -> bool:
        """Whether the wire could end at a port without a loop or a problem."""
        if port not in self._fitting:
            document = self.document
            possible = port.is_output != self.anchor.is_output and port.node not in self._looping
            wire = wire_between(self.anchor, port)
            graph, prefix = self.scene.graph, document.place.prefix
            self._fitting[port] = possible and wire_fits(graph, document.analysis, prefix, wire)
        return self._fitting[port]

    def highlighted_ports(self) -> list[PortAddress]:
        """Return the ports in view that the wire fits."""
        if self.view.zoom < FAR_ZOOM:
            return []
        return list(filter(self.fits, self.scene.ports_in(self.view.in_view)))

    def _find_landing(self) -> PortAddress | None:
        """The port under the pointer; over a card, its best port; or else one nearby that fits."""
        scene, anchor = self.scene, self.anchor
        if port := scene.port_at(self.point, self.view.hit_radius):
            return port
        name = scene.node_at(self.point)
        if name is None:
            port = scene.port_at(self.point, min(_SNAP_PIXELS / self.view.zoom, 60), self.fits)
            # A wire that is being pulled off a port must be able to get away from it.
            return None if port and wire_between(anchor, port) == self.lifted else port
        wired, outputs = scene.graph.incoming[name], scene.nodes[anchor.node].layout.outputs
        # A wire may come from a port that is gone, as when a block has lost its only output.
        is_further_output = anchor.is_output and any(port.name == anchor.name for port in outputs[1:])
        wants_target = anchor.name == "target" or is_further_output
        return min(
            (PortAddress(name, *port) for port in scene.nodes[name].layout.port_offsets if name != anchor.node),
            key=lambda port: (
                port.is_output == anchor.is_output,
                not port.is_output and wired.get(port.name) not in (None, self.lifted),
                (port.name == "target") != wants_target,
            ),
            default=None,
        )

    def refusal(self, port: PortAddress) -> str | None:
        """Return why the wire cannot end at a port, or None if it can."""
        if port.is_output == self.anchor.is_output:
            kind, other = ("outputs", "input, on the left") if port.is_output else ("inputs", "output, on the right")
            return f"Those are both {kind}. Drag to an {other} of a node."
        return self.scene.graph.wire_error(wire_between(self.anchor, port))

    def move(self) -> None:
        found = self._find_landing()
        self.landing = None if found == self.anchor else found

    def paint(self, painter: QPainter) -> None:
        port = self.landing
        tint = "accent"
        if port and not self.fits(port):
            tint = "error" if self.refusal(port) else "warning"
        painter.setPen(Qt.PenStyle.NoPen)
        for one in self.highlighted_ports():
            for radius, alpha in ((PORT_RADIUS + 6 / self.view.zoom, 70), (PORT_RADIUS + 1, 255)):
                painter.setBrush(color("accent", alpha))
                painter.drawEllipse(self.scene.port_position(one), radius, radius)
        ends = [self.scene.port_position(self.anchor), self.scene.port_position(port) if port else self.point]
        start, end = ends if self.anchor.is_output else ends[::-1]
        painter.strokePath(wire_path(start, end), self.pen(tint, 2.5))

    def finish(self) -> None:
        graph, port = self.scene.graph, self.landing
        if not self.moved:
            return
        if port is None and self.lifted:
            self.document.do_here("remove wire", RemoveWire(self.lifted))
        elif port is None:
            if self.scene.node_at(self.point) is None and not self.scene.port_at(self.point, self.view.hit_radius):
                self._on_empty_drop(self.point, self.anchor)
        elif reason := self.refusal(port):
            self.document.refused.emit(reason)
        else:
            wire = wire_between(self.anchor, port)
            if wire != self.lifted and (self.lifted or wire not in self.scene.wires):
                self.document.build("wire", connect(graph, wire, instead_of=self.lifted))


class DragSources(Gesture):
    """Moves all wires of an output to another output."""

    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, view: SceneView, start: QPointF, port: PortAddress) -> None:
        super().__init__(view, start)
        self._port = port
        self._landing: PortAddress | None = port
        self._wires = [wire for wire in self.scene.graph.outgoing[port.node] if wire.source_port == port.name]
        self.scene.hide_wires(self._wires)

    def move(self) -> None:
        reach = min(_SNAP_PIXELS / self.view.zoom, 60)
        self._landing = self.scene.port_at(self.point, reach, lambda port: port.is_output)
        if not self._landing and (name := self.scene.node_at(self.point)):
            outputs = self.scene.nodes[name].layout.outputs
            self._landing = PortAddress(name, outputs[0].name, True) if outputs else None

    def paint(self, painter: QPainter) -> None:
        start = self.scene.port_position(self._landing) if self._landing else self.point
        for wire in self._wires:
            painter.strokePath(wire_path(start, QPointF(*self.scene.wires[wire].stops[-1])), self.pen("accent", 2.5))

    def _steps(self, graph: Graph) -> Iterator[Edit]:
        port = self._landing
        for wire in (wire for wire in self._wires if not port or wire.target != port.node):
            yield RemoveWire(wire)
            if port:
                yield AddWire(replace(wire, source=port.node, source_port=port.name))

    def finish(self) -> None:
        port = self._landing
        if port != self._port and any(not port or wire.target != port.node for wire in self._wires):
            self.document.do_here("move wires" if port else "remove wires", LazyBatch(self._steps))
