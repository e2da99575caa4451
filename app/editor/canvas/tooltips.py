"""What the pointer is told of the thing that it rests on."""

from __future__ import annotations

from PySide6.QtCore import QPointF

from ....nodes.declaration import WireType
from ....nodes.document import Wire
from .scene import Scene


def _shape(carried: WireType | None) -> str:
    if carried is None:
        return "Its shape is not known yet."
    return f"{carried} ({' × '.join(carried.axes)})" if carried.axes and not carried.classes else str(carried)


def tooltip_at(scene: Scene, point: QPointF, reach: float) -> str:
    document = scene.document
    if port := scene.port_at(point, reach):
        wire = Wire(port.node, port.name, "", "") if port.is_output else scene.graph.incoming[port.node].get(port.name)
        about = _shape(document.carried_by(wire)) if wire else "Nothing is wired here."
        return f"{port.name}\n{about}"
    if name := scene.node_at(point):
        card = scene.nodes[name].card
        facts = " · ".join(filter(None, (card.title.removesuffix(" ›"), card.caption, card.shape)))
        return "\n".join([name, facts, *(problem.message for problem in card.problems)])
    if wire := scene.wire_at(point, reach / 2):
        return f"{wire.source} → {wire.target}\n{_shape(document.carried_by(wire))}"
    return ""
