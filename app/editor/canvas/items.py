"""What the scene keeps of each node and wire. All but their places is worked out when it is first needed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath

from ....nodes.declaration import WireType
from ....nodes.document import Position, Wire
from ....nodes.document.cards import WIDTH, Box
from ...inspection.pictures import Picture
from .cards import Card
from .geometry import CardLayout, rectangle, shared_layout, wire_path

if TYPE_CHECKING:
    from .scene import Scene


class NodeItem:
    layout: CardLayout
    box: Box
    outline: QRectF

    def __init__(self, scene: Scene, name: str) -> None:
        self._scene, self.name = scene, name
        self._card: tuple[object, Card] | None = None
        self.measure()

    def measure(self) -> None:
        """Take its ports and its place from the document."""
        graph = self._scene.graph
        node = graph.nodes[self.name]
        self.family = kind.family if (kind := graph.registry.get(node.type)) else None
        self.layout, self._card = shared_layout(*graph.ports(node), node.collapsed), None
        self.move(node.position)

    def move(self, corner: Position) -> None:
        self.box = Box.at(corner, WIDTH, self.layout.height)
        self.outline = rectangle(self.box)

    @property
    def card(self) -> Card:
        scene = self._scene
        if self._card is None or self._card[0] != scene.version:
            card = Card.of(scene.document, self.name, self.layout, scene.problems.get(self.name, ()))
            self._card = scene.version, card
        return self._card[1]

    @property
    def picture(self) -> Picture | None:
        return self._scene.live_values.picture(self.name)

    @property
    def loss_text(self) -> str:
        return self._scene.live_values.loss(self.name) if self.layout.compact else ""

    @property
    def badge(self) -> str:
        return self._scene.live_values.badge(self.name)


class WireItem:
    """It is made anew when one of its stops moves."""

    def __init__(self, scene: Scene, wire: Wire, stops: Sequence[Position]) -> None:
        self._scene, self.wire, self.stops = scene, wire, stops
        xs, ys = zip(*stops, strict=True)
        self.box = Box(min(xs) - 60, min(ys) - 70, max(xs) + 60, max(ys) + 20)

    @property
    def points(self) -> Sequence[Position]:
        return self.stops[1:-1]

    @cached_property
    def path(self) -> QPainterPath:
        start, *points, end = (QPointF(*stop) for stop in self.stops)
        return wire_path(start, end, points, early=self.wire.target_port in ("target", "mask"))

    @cached_property
    def polyline(self) -> list[Position]:
        """The path in straight pieces."""
        pieces = self.path.toSubpathPolygons()
        return [(point.x(), point.y()) for piece in pieces for point in piece.toList()] or list(self.stops)

    @cached_property
    def chords(self) -> list[QLineF]:
        """From stop to stop, for when it is seen from afar."""
        return [QLineF(*start, *end) for start, end in pairwise(self.stops)]

    @property
    def wire_type(self) -> WireType | None:
        return self._scene.document.carried_by(self.wire)

    @property
    def label(self) -> str:
        """The columns and classes of a target. Other wires have none."""
        carried = self.wire_type
        if not (carried and carried.field and carried.field.role == "target"):
            return ""
        columns = ", ".join(step.column for step in carried.field.steps)
        return f"{columns} · {carried}" if carried.class_names else columns

    @property
    def gradient(self) -> float | None:
        return self._scene.live_values.gradient(self.wire)
