"""What the pointer is told of the thing that it rests on."""

from __future__ import annotations

from PySide6.QtCore import QPointF

from ....nodes.declaration import WireType
from ....nodes.document import Wire
from .scene import Scene


def _shape(wire_type: WireType | None) -> str:
    if wire_type is None:
        return "Its shape is not known yet."
    return f"{wire_type} ({' × '.join(wire_type.axes)})" if wire_type.axes and not wire_type.classes else str(wire_type)


def tooltip_at(scene: Scene, point: QPointF, hit_radius: float) -> str:
    """Return the tooltip of the port, node or wire at a point, or an empty string."""
    document = scene.document
    if port := scene.port_at(point, hit_radius):
        wire = Wire(port.node, port.name, "", "") if port.is_output else scene.graph.incoming[port.node].get(port.name)
        about = _shape(document.carried_by(wire)) if wire else "Nothing is connected here."
        return f"{port.name}\n{about}"
    if name := scene.node_at(point):
        card = scene.nodes[name].card
        facts = " · ".join(filter(None, (card.title.removesuffix(" ›"), card.caption, card.shape)))
        return "\n".join([name, facts, *(problem.message for problem in card.problems)])
    if wire := scene.wire_at(point, hit_radius / 2):
        return f"{wire.source} → {wire.target}\n{_shape(document.carried_by(wire))}"
    return ""
