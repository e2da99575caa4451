"""The scene's item for each node and wire. All but its position is worked out when it is first needed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath

from ....nodes.declaration import WireType
from ....nodes.document import Position, Wire
from ....nodes.document.cards import WIDTH, Box
from ...inspection.pictures import Picture
from .cards import Card
from .geometry import CardLayout, rectangle, shared_layout, wire_path
from .live_values import LiveValues


class NodeItem:
    """A node in the scene: where its card is, and what that shows."""

    layout: CardLayout
    box: Box
    outline: QRectF

    def __init__(self, live_values: LiveValues, name: str) -> None:
        self._live, self.name = live_values, name
        self._card: tuple[object, Card] | None = None
        self.measure()

    def measure(self) -> None:
        """Read the node's ports and position from the document."""
        graph = self._live.document.place.graph
        node = graph.nodes[self.name]
        kind = graph.registry.get(node.type)
        self.family = kind.family if kind else None
        self.layout = shared_layout(*graph.ports(node), node.collapsed)
        self._card = None
        self.move(node.position)

    def move(self, corner: Position) -> None:
        """Put the card's top left corner at a position."""
        self.box = Box.at(corner, WIDTH, self.layout.height)
        self.outline = rectangle(self.box)

    @property
    def card(self) -> Card:
        """The card's texts, cached until the next analysis."""
        live = self._live
        if self._card is None or self._card[0] != live.version:
            card = Card.for_node(live.document, self.name, self.layout, live.problems.get(self.name, ()))
            self._card = live.version, card
        return self._card[1]

    @property
    def picture(self) -> Picture | None:
        """The thumbnail of the node's data or activations, if there is one."""
        return self._live.picture(self.name)

    @property
    def loss_text(self) -> str:
        """A loss node's validation loss, or an empty string."""
        return self._live.loss(self.name) if self.layout.compact else ""

    @property
    def badge(self) -> str:
        """The short name of a finding about the node, or an empty string."""
        return self._live.badge(self.name)

    def differs_from(self, painted: tuple[object, ...]) -> bool:
        """Whether its picture, loss or badge is no longer as it was painted."""
        return self.picture is not painted[0] or (self.loss_text, self.badge) != painted[1:]


class WireItem:
    """A wire in the scene. Its `stops` are its two ends and its reroute points, and it is made anew when one moves."""

    def __init__(self, live_values: LiveValues, wire: Wire, stops: Sequence[Position]) -> None:
        self._live, self.wire, self.stops = live_values, wire, stops
        xs, ys = zip(*stops, strict=True)
        self.box = Box(min(xs) - 60, min(ys) - 70, max(xs) + 60, max(ys) + 20)

    @property
    def points(self) -> Sequence[Position]:
        """The reroute points."""
        return self.stops[1:-1]

    @cached_property
    def path(self) -> QPainterPath:
        """The curve that is painted."""
        start, *points, end = (QPointF(*stop) for stop in self.stops)
        return wire_path(start, end, points, early=self.wire.target_port in ("target", "mask"))

    @cached_property
    def polyline(self) -> list[Position]:
        """The curve in straight segments, for hit testing."""
        pieces = self.path.toSubpathPolygons()
        return [(point.x(), point.y()) for piece in pieces for point in piece.toList()] or list(self.stops)

    @cached_property
    def chords(self) -> list[QLineF]:
        """Straight lines from stop to stop, which are painted when zoomed far out."""
        return [QLineF(*start, *end) for start, end in pairwise(self.stops)]

    @property
    def wire_type(self) -> WireType | None:
        """The type of what the wire carries, if that is known."""
        return self._live.document.carried_by(self.wire)

    @property
    def label(self) -> str:
        """The columns and classes of a target. Other wires have none."""
        wire_type = self.wire_type
        if not (wire_type and wire_type.field and wire_type.field.role == "target"):
            return ""
        columns = ", ".join(step.column for step in wire_type.field.steps)
        return f"{columns} · {wire_type}" if wire_type.class_names else columns

    @property
    def gradient(self) -> float | None:
        """The norm of the gradient on the wire, relative to the loss's, while gradients are shown."""
        return self._live.gradient(self.wire)

    def differs_from(self, painted: tuple[object, ...]) -> bool:
        """Whether its gradient is no longer as it was painted."""
        return self.gradient != painted[0]
